import csv
import gzip
from collections import Counter

import polars as pl
import pytest

from analytics.sessionizer import planner, sources
from analytics.sessionizer.formats import registry
from analytics.sessionizer.options import MEBIBYTE, Options
from analytics.sessionizer.sampler import find_site

CHROME = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/535.11 (KHTML, like Gecko) Chrome/17.0"
MOVED = ("2012-02-10T21:42:07", "1.2.3.4", "theuser", "GET", "/", 301)
# The number of records; the first one's time, client, user, method, path and status; its host;
# its referrer; and how its agent begins.
FIRST_RECORDS = {
    "formats/common.log": (1, MOVED, None, None, None),
    "formats/common_vhost.log": (1, MOVED, "www.example.com", None, None),
    "formats/common_complete.log": (1, MOVED, "www.example.com", "-", CHROME),
    "formats/ncsa_extended.log": (1, MOVED, None, "-", CHROME),
    "formats/common.log.gz": (
        1,
        ("2012-02-10T23:42:07", "1.2.3.5", "admin", "POST", "/form", 200),
        None,
        None,
        None,
    ),
    "formats/common.log.bz2": (
        1,
        ("2012-02-19T23:42:07", "1.2.3.7", "theboss", "POST", "/", 200),
        None,
        None,
        None,
    ),
    "formats/iis.log": (
        1,
        ("2012-04-01T00:00:13", "1.2.3.4", "theuser", "GET", "/foo/bar", 200),
        "example.com",
        "-",
        "Mozilla/5.0 (X11; U; Linux i686;",
    ),
    "formats/amazon_cloudfront_web.log": (
        1,
        ("2014-05-23T01:13:11", "192.0.2.10", None, "GET", "/view/my/file.html", 200),
        "example.com",
        "https://example.com/",
        "Mozilla/5.0 (Windows; U; Windows NT 6.1;",
    ),
    "formats/caddy_json.log": (
        3,
        ("2023-12-23T23:17:54", "1.2.3.4", None, "GET", "/beta/", 200),
        "example.com",
        "",
        "Mozilla/5.0 (Macintosh;",
    ),
    "formats/nginx_json.log": (
        2,
        ("2013-10-10T14:52:00", "1.2.3.4", None, "GET", "/piwik.php", 200),
        "www.piwik.org",
        "http://clearcode.cc/",
        "Mozilla/5.0 (Windows NT 6.1; WOW64)",
    ),
}


@pytest.mark.parametrize("name", FIRST_RECORDS)
def test_each_sample_format_is_read_field_for_field(shared_data, run_files, name):
    count, request, host, referrer, agent = FIRST_RECORDS[name]
    options = Options(logs=(str(shared_data / "logs" / name),), site="example.com", out="")
    [log] = planner.detect_logs(options)
    [lines] = registry.line_batches(*sources.read_blocks(log.source, block_bytes=MEBIBYTE))
    records = registry.read_records(lines, registry.make_parser(log.log_format, options))
    records = records.filter(pl.col("rejection").is_null())
    time = pl.from_epoch("time", "us").dt.strftime("%FT%T")
    path = pl.col("target").str.extract("^[^?]*", 0)
    assert records.height == count
    assert records.select(time, "client", "user", "method", path, "status").row(0) == request
    assert records.select("host", "referrer").row(0) == (host, referrer)
    assert records["agent"][0].startswith(agent) if agent else records["agent"][0] is None
    assert run_files(*options.logs, site="example.com").summary["rejected"] == 0


@pytest.mark.parametrize(
    ("name", "site", "lines", "rejected"),
    [
        ("blog-apache.log", "semicomplete.com", 10_000, {"cut_off": 1}),
        ("shop-nginx.log", "zanbil.ir", 1_000, {}),
    ],
)
def test_every_line_is_accounted_for(shared_data, run_files, name, site, lines, rejected):
    output = run_files(shared_data / "logs" / name, site=site)
    summary = output.summary
    assert summary["lines"] == summary["kept"] + summary["filtered"] + summary["rejected"] == lines
    assert summary["rejected_reasons"] == rejected
    assert find_site(Options(logs=(str(shared_data / "logs" / name),), site="", out=""))[0] == site
    assert sum(map(int, output.column("visits", "hits"))) == summary["kept"] > 0


@pytest.mark.parametrize(
    ("name", "paths", "precision", "recall"),
    [("common.log.gz", 29_428, 0.919, 0.852), ("combined.log.gz", 31_028, 0.998, 0.975)],
)
def test_wikispeedia_walks_are_rebuilt(shared_data, run_files, name, paths, precision, recall):
    folder = shared_data / "wikispeedia"
    with gzip.open(folder / "true-paths.csv.gz", "rt", encoding="utf-8") as file:
        true = Counter((row["visitor"], row["path"]) for row in csv.DictReader(file))

    output = run_files(
        folder / name, site="wiki.example", clean="minimal", topology=str(folder / "topology")
    )

    found = Counter((row["visitor"], row["path"]) for row in output.rows("paths"))
    right = (found & true).total()
    assert found.total() == paths
    assert round(right / found.total(), 3) == precision
    assert round(right / true.total(), 3) == recall
