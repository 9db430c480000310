import gzip
import re

import pytest

from analytics.imports import dedup, importer
from analytics.logs.files import log_folder
from analytics.sessionizer import sources
from analytics.sessionizer.formats.ncsa import parse_line
from analytics.tests.imports.helpers import import_logs, stored, text
from analytics.tests.sessionizer.helpers import BROWSER, SITE, line
from analytics.tests.sessionizer.samples import SERVERS, Request

pytestmark = pytest.mark.usefixtures("db")


@pytest.mark.parametrize("server", SERVERS.values(), ids=SERVERS)
def test_every_format_is_stored_as_the_same_combined_line(server):
    request = Request("/a?token=secret", referrer="https://ann:secret@other.example/b?key=secret")
    import_logs(server.log([request]), log_format=server.log_format or "")
    assert [re.sub("[0-9a-f]{16}", "ID", kept.partition(" key=")[0]) for kept in stored()] == [
        '192.0.0.0 - ID [01/Mar/2024:12:00:00 +0000] "GET /a HTTP/1.1" 200 - '
        f'"https://other.example/b" "{BROWSER}"'
    ]


def test_a_common_log_stays_one():
    import_logs([line(came_from=None)])
    assert parse_line(stored()[0]).referrer is None


def test_masking_merges_nobody():
    clients = ["2001:db8::1", "192.0.2.1:50001", "192.0.2.1:50002", "192.0.2.2", "pc.example.org"]
    import_logs([line(client=client) for client in clients])
    kept = [parse_line(text) for text in stored()]
    assert [hit.client for hit in kept] == ["2001:db8::", *["192.0.0.0"] * 3, "0.0.0.0"]
    assert len({hit.user for hit in kept}) == 4


def test_quotes_and_line_breaks_stay_within_their_field():
    import_logs([line("/a\\x0ab", agent=BROWSER + r" \"x\" \\ \n")])
    [hit] = map(parse_line, stored())
    assert (hit.target, hit.agent) == ("/a\nb", BROWSER + ' "x" \\ \n')


def test_a_line_is_filed_under_the_shops_day(settings):
    settings.TIME_ZONE = "Asia/Seoul"
    import_logs([line(at=0, zone=-8), line(at=4 * 3600)])
    days = sorted(file.name[:10] for file in log_folder(SITE).glob("*.log.gz"))
    assert days == ["2024-03-01", "2024-03-02"]


def test_every_line_is_accounted_for():
    odd = [line("/a.css"), line(agent="Googlebot/2.1"), "noise", line(at=10**10)]
    job = import_logs([line(), line("/b/%FF"), *odd])
    assert (job.lines, job.new, job.filtered) == (6, 2, {"asset": 1, "robot": 1})
    assert [place[1:] for place in job.first_rejected] == [[5, "unrecognised"], [6, "future"]]


def test_a_damaged_file_leaves_nothing_of_the_good_one():
    job = import_logs([line()], gzip.compress(text([line(at=9)] * 99))[:-9])
    assert (job.status, stored()) == ("failed", [])
    assert "cut off" in job.error


@pytest.mark.parametrize(
    ("module", "limit", "message"),
    [
        (importer, "MAX_LINES", "at most"),
        (importer, "MAX_UNPACKED_BYTES", "at most"),
        (dedup, "MAX_DAYS", "cover more than"),
        (sources, "EXPANSION_ALLOWANCE", "expands"),
    ],
)
def test_input_past_a_limit_is_refused(monkeypatch, module, limit, message):
    monkeypatch.setattr(module, limit, 1)
    monkeypatch.setattr(sources, "MAX_EXPANSION", 2)
    job = import_logs(gzip.compress(text([line(), line(at=86400)] * 50)))
    assert message in job.error
    assert not log_folder(SITE).exists()


def test_a_real_log_of_2015_finds_its_site_and_counts_once(shared_data):
    log = (shared_data / "logs" / "blog-apache.log").read_bytes()
    first, second = import_logs(log[: len(log) // 2], host=""), import_logs(log, host="")
    assert (first.host, second.seen) == ("semicomplete.com", first.new)
    assert len(stored(first.host)) == import_logs(log, host="").seen > 1000
