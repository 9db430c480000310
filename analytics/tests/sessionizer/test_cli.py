import gzip
import io
import subprocess
import sys
from pathlib import Path

import pytest

import analytics
from analytics.sessionizer.cli import main
from analytics.tests.sessionizer.helpers import SITE, Output, line, write_log
from analytics.tests.sessionizer.samples import SERVERS, Request


def sessionize(log, out, *more):
    return main([str(log), "--site", SITE, "--out", str(out), "--workers", "1", *more])


def test_a_run_prints_its_summary_and_no_progress_bar(tmp_path, capsys):
    log = write_log(tmp_path / "access.log", [line(), line("/a.css"), "noise"])
    assert sessionize(log, tmp_path / "out", "--site", "https://WWW.shop.example/") == 0
    printed = capsys.readouterr()
    assert "asset 1\n" in printed.out
    assert "unrecognised 1\n" in printed.out
    assert printed.err == ""
    assert Output(tmp_path / "out").summary["site"] == SITE


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (None, "No such file"),
        (b"title,author\nEmma,Austen\n", "is not a log"),
        (bytes(range(256)) * 50, "is not a log"),
        (line().encode("utf-16"), "UTF-16"),
        (gzip.compress(line().encode("utf-16")), "is not a log"),
        (f"{line()}\r{line()}\r".encode(), "CR alone"),
        (b"PK\x03\x04", "zip archive"),
        (b"\x1f\x8b" + bytes(30), "damaged archive"),
    ],
    ids=range(8),
)
def test_a_bad_file_gets_one_message(tmp_path, capsys, contents, message):
    if contents:
        (tmp_path / "input").write_bytes(contents)
    assert sessionize(tmp_path / "input", tmp_path / "out") == 1
    [said] = capsys.readouterr().err.splitlines()
    assert message in said
    assert str(tmp_path / "input") in said


def test_a_fault_in_a_worker_process_gets_one_message(tmp_path, capfd):
    assert sessionize("/dev/null", tmp_path / "out", "--workers", "2") == 1
    [said] = capfd.readouterr().err.splitlines()
    assert "not a regular file" in said


def test_an_output_folder_that_cannot_be_made_is_explained(tmp_path, capsys):
    log = write_log(tmp_path / "access.log", [line()])
    assert sessionize(log, log) == 1
    assert "Cannot make the folder" in capsys.readouterr().err


@pytest.mark.parametrize(
    "mistake",
    [
        ("--workers", "0"),
        ("--site", " "),
        ("--home", "index"),
        ("--timeout", "0"),
        ("--timeout", "nan"),
        ("--timeout", "3 days"),
        ("--trusted-proxy", "proxy.example"),
    ],
)
def test_a_bad_argument_is_named(tmp_path, capsys, mistake):
    with pytest.raises(SystemExit):
        sessionize("access.log", tmp_path, *mistake)
    assert f"argument {mistake[0]}:" in capsys.readouterr().err


def test_a_run_needs_somewhere_to_write(capsys):
    assert main(["access.log"]) == 1
    assert "Give --out" in capsys.readouterr().err


@pytest.mark.parametrize(("timeout", "visits"), [("1.5", 2), ("90s", 2), ("2m", 1), ("1h", 1)])
def test_the_timeout_is_in_minutes_unless_it_has_a_unit(tmp_path, timeout, visits):
    log = write_log(tmp_path / "access.log", [line(), line(at=100)])
    assert sessionize(log, tmp_path / "out", "--method", "timeout", "--timeout", timeout) == 0
    assert Output(tmp_path / "out").summary["visits"] == visits


def test_a_piped_archive_needs_no_site(tmp_path, capsys, monkeypatch):
    archive = gzip.compress(f"{line()}\n{line('/b', 1, '/a')}\n".encode())
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(archive)))
    assert main(["-", "--out", str(tmp_path), "--workers", "1", "--format", "csv"]) == 0
    assert f"Site: {SITE}" in capsys.readouterr().err
    assert Output(tmp_path).paths == ["/a|/b"]


def test_a_dry_run_shows_formats_and_fields_and_writes_nothing(tmp_path, capsys):
    forwarded = f'{SITE} {line(client="10.0.0.2", zone=9)} "198.51.100.7"'
    write_log(tmp_path / "a.log", [forwarded, "\x1b[2J"])
    write_log(tmp_path / "b.log", SERVERS["iis"].log([Request(host="blog.example")]))
    (tmp_path / "c.log").touch()
    options = ["--dry-run", "--trusted-proxy", "::1,10.0.0.0/8", "--out", str(tmp_path / "out")]
    assert main([str(tmp_path), *options]) == 0
    printed = capsys.readouterr().out
    for expected in (
        "a.log: combined, with a virtual host\n",
        "time     2024-03-01T12:00:00Z\n",
        "client   198.51.100.7\n",
        "line 2 is rejected (unrecognised): \\x1b[2J\n",
        "b.log: W3C\n",
        "c.log: empty\n",
        "Give --site",
    ):
        assert expected in printed
    assert not (tmp_path / "out").exists()


def test_the_command_line_loads_neither_polars_nor_django():
    check = "import sys, analytics.sessionizer.cli; print({'polars', 'django'} & set(sys.modules))"
    root = Path(analytics.__file__).parents[1]
    assert subprocess.check_output([sys.executable, "-c", check], cwd=root) == b"set()\n"
