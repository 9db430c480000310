import signal
import subprocess
import sys
import threading

import polars as pl
import pytest

from analytics.sessionizer import pipeline
from analytics.sessionizer.crawling.cli import main
from analytics.sessionizer.options import Options
from analytics.tests.sessionizer.crawling.helpers import Reply, page, redirect
from analytics.tests.sessionizer.helpers import SITE, Output, line, write_log

WITHOUT_THE_SITE = """
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.modules.update(django=None, celery=None, redis=None)
from analytics.sessionizer.crawling.cli import main
sys.exit(main(sys.argv[1:]))
"""


@pytest.fixture
def command(out):
    return lambda url, *more: main([url, "--out", str(out), "--rate", "inf", *more])


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.mark.parametrize("kind", ["parquet", "csv"])
def test_the_sessionizer_takes_the_output_as_it_is(command, serve, out, tmp_path, kind):
    odd = ["/caf%C3%A9", "/a,%22b%22", "/100%25", "/%2541", "/%FF", "/shop%20", "/book?id=7&x=1"]
    routes = {"/shop": page("/old", *odd, text="word " * 1000), "/old": redirect("/new")}
    site = serve({**routes, "*": page()})
    assert command(site.url + "/shop", "--format", kind, "--keep-query", "id") == 0

    hits = [line(target, 200 + n, None) for n, target in enumerate(["/new", *odd])]
    log = write_log(tmp_path / "access.log", [line("/shop", 0, None), *hits])
    settings = {"method": "reading-time", "keep_query": ("id",), "output_format": "csv"}
    visits = tmp_path / "visits"
    pipeline.run_locally(
        Options(logs=(str(log),), site=SITE, out=str(visits), topology=str(out), **settings)
    )
    names = ["/new", "/café", '/a,"b"', "/100%", "/%41", "/%FF", "/shop ", "/book?id=7"]
    assert Output(visits).paths == [f"/shop|{name}" for name in names]
    assert Output(visits).summary["kept_outside_topology"] == 0


def test_the_summary_says_what_was_skipped_and_why(command, serve, out, capsys):
    assert command(serve({"/": page("/a", "/gone"), "/a": page()}).url) == 0
    assert capsys.readouterr() == (
        "2 pages\n1 links\n0 redirects\n1 skipped\n"
        f"1   not found, such as /gone\nWritten to {out}\n",
        "",
    )


def test_a_crawl_replaces_tables_of_the_other_format(command, serve, out):
    site = serve({"/": page(text="one")})
    command(site.url)
    command(site.url, "--format", "csv")
    assert files(out) == {"pages.csv": b"page,words\n/,1\n", "links.csv": b"source,target\n"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["ftp://127.0.0.1/"], "not a web address"),
        (["http://"], "not a web address"),
        (["http://127.0.0.1:99999/"], "not a web address"),
        (["{url}", "--rate", "0"], "--rate must be at least"),
        (["{url}", "--timeout", "nan"], "--timeout must be at least"),
        (["{url}", "--exclude", "cart"], "must begin with a slash"),
        (["{url}", "--out", f"{__file__}/out"], "Cannot write"),
        (["{url}/gone"], "/gone was not found (HTTP 404)"),
        (["{url}/book.pdf"], "not HTML (application/pdf)"),
    ],
)
def test_a_mistake_gives_one_message(command, serve, capsys, arguments, message):
    site = serve({"/": page(), "/book.pdf": Reply(kind="application/pdf")})
    assert command(*(argument.format(url=site.url) for argument in arguments)) == 1
    (printed,) = capsys.readouterr().err.splitlines()
    assert message in printed


def test_a_failed_crawl_leaves_the_earlier_topology(command, serve, out):
    site = serve({"/": page("/a"), "/a": page()})
    command(site.url)
    earlier = files(out)

    def last_answer(_):
        site.routes = {"*": None}
        return page("/a")

    site.routes["/"] = last_answer
    assert command(site.url) == 1
    assert pl.read_parquet(out / "partial" / "pages.parquet").rows() == [("/", 0)]
    assert command(site.url) == 1
    assert files(out) == earlier


def test_a_failed_write_leaves_the_earlier_topology(command, serve, out, monkeypatch):
    command(serve({"/": page()}).url)
    earlier, write = files(out), pl.DataFrame.write_parquet

    def fill_the_disk(table, path):
        if "source" in table.columns:
            raise OSError("No space left on device")
        write(table, path)

    monkeypatch.setattr(pl.DataFrame, "write_parquet", fill_the_disk)
    assert command(serve({"/": page(text="changed")}).url) == 1
    assert files(out) == earlier


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_crawl_keeps_what_it_has(serve, out, stop):
    stalled = threading.Event()

    def stall(_):
        stalled.set()
        site.closing.wait()

    site = serve({"/": page("/stall", text="one"), "/stall": stall})
    arguments = [sys.executable, "-c", WITHOUT_THE_SITE, site.url, "--out", out, "--timeout=60"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert stalled.wait(30)
        process.send_signal(stop)
        printed, errors = process.communicate(timeout=30)
    assert (process.returncode, errors) == (130, b"")
    assert b"Interrupted" in printed
    assert pl.read_parquet(out / "pages.parquet").rows() == [("/", 1)]
