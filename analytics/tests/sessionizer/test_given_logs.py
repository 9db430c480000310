"""Short logs of the kinds that real sites have, and machines that are told by their behaviour."""

import gzip
import json
from collections import Counter

import pytest

from analytics.sessionizer import sessionize
from analytics.tests.sessionizer.helpers import line, write_log


@pytest.fixture
def given(shared_data):
    def run(name, **options):
        result = sessionize(shared_data.parent / "cases" / "logs" / name, workers=1, **options)
        summary = result.summary
        assert summary["lines"] == summary["kept"] + summary["filtered"] + summary["rejected"]
        assert summary["filtered"] == sum(summary["filtered_reasons"].values())
        return result

    return run


def pages(result):
    return [page for trail in result.visits["trail"] for page in trail.split("|")]


@pytest.mark.parametrize(
    ("name", "figure", "count"),
    [
        ("robots.log", "visitors", 0),
        ("no-agent.log", "visitors", 1),
        ("robots-txt.log", "visitors", 0),
        ("ranges.log", "kept", 2),
        ("prefetch-next.log", "kept", 1),
        ("prefetch-caddy.log", "kept", 1),
        ("traefik-routers.log", "visits", 3),
    ],
)
def test_only_readers_pages_count(given, name, figure, count):
    assert given(name).summary[figure] == count


@pytest.mark.parametrize("name", ["alb", "haproxy", "s3", "w3c-date-local", "w3c-host-in-uri"])
def test_a_format_is_read_unaided(given, name):
    assert pages(given(f"{name}.log")) == ["/books/"]


def test_pages_are_told_from_side_files_and_from_each_other(given):
    assert pages(given("side-files.log")) == ["/", "/about/"]
    assert len(set(pages(given("query-pages.log")))) == 3
    cloudfront = given("cloudfront-json.log")
    assert "/café" in pages(cloudfront) and "%20" not in "".join(cloudfront.visits["visitor"])


def test_a_proxy_is_named(given):
    assert "--trusted-proxy" in " ".join(given("cdn-proxy.log").notices)


def test_campaigns_are_columns(given):
    assert Counter(given("campaigns.log").visits["campaign"]) == {
        None: 81,
        "winter": 20,
        "ferry": 19,
    }


def test_a_log_and_its_copy_count_once(tmp_path):
    log = write_log(tmp_path / "a.log", [line("/a"), line("/b", 9, "/a")])
    (tmp_path / "b.log.gz").write_bytes(gzip.compress(log.read_bytes()))
    result = sessionize(tmp_path, site="shop.example", workers=1)
    assert result.summary["kept"] == 2 and "is a copy of" in " ".join(result.notices)


def test_a_machine_is_dropped_for_that_stay_only_and_never_by_minimal_cleaning(run):
    lines = [line("/robots.txt", status=404), line("/a", 5), line("/later", 4000)]
    lines += [line(f"/p{n}", n // 2, client="192.0.2.2") for n in range(30)]
    lines += [line(f"/p{n}", n, client="192.0.2.3") for n in range(30)]
    summary = run(*lines).summary
    assert (summary["kept"], summary["filtered_reasons"]) == (31, {"robots_txt": 2, "too_fast": 30})
    assert run(*lines, clean="minimal").summary["kept"] == 62


def test_sources_are_grouped_and_a_campaign_comes_before_the_referrer(run):
    phone = "Mozilla/5.0 (iPhone; CPU iPhone OS 17_0 like Mac OS X) Mobile/15E148 Safari/604.1"
    found = run(
        line("/", 0, "https://www.google.com/", client="8.8.8.8"),
        line("/", 0, "https://www.google.de/", client="130.149.7.201", agent=phone),
        line("/?utm_source=Letter&utm_medium=email&utm_campaign=Winter", 0, "https://t.co/x"),
    )
    columns = "channel", "source", "campaign", "device", "country"
    assert {tuple(row[name] for name in columns) for row in found.rows("visits")} == {
        ("Search", "Google", "", "Desktop", "US"),
        ("Search", "Google", "", "Phone", "DE"),
        ("Email", "letter", "winter", "Desktop", ""),
    }


def test_a_hit_from_a_second_tab_joins_the_branch_that_was_left(run):
    hits = [("/", "-"), ("/a", "/"), ("/b", "/"), ("/a2", "/a")]
    found = run(*(line(to, 9 * n, by) for n, (to, by) in enumerate(hits)), method="adaptive")
    assert sorted(found.paths) == ["/|/a|/a2", "/|/b"]


def test_a_site_that_sends_only_its_origin_gets_no_steps_back(run):
    lines = [
        line(page, 20 * n, "/" if n else "-", client=f"192.0.2.{client}")
        for client in range(1, 40)
        for n, page in enumerate(["/a", "/b", "/c"])
    ]
    assert set(run(*lines, method="adaptive").column("visits", "trail")) == {"/a|/b|/c"}


@pytest.mark.parametrize(
    ("text", "log_format"),
    [
        (
            "192.0.2.1|2024-03-01T12:00:00.123+00:00|/a;jsessionid=7F",
            "$remote_addr|$time_iso8601|$uri",
        ),
        ("192.0.2.1|01/Mar/2024:12:00:00.123 +0000|/a", "$remote_addr|$time_local|$uri"),
        (json.dumps({"log": f"{line()}\n", "stream": "stdout"}), None),
        (
            "2024/03/01 12:00:00.123\tINFO\thttp.log.access\thandled request\t"
            '{"request": {"client_ip": "192.0.2.1", "method": "GET", "uri": "/a"}, "status": 200}',
            None,
        ),
    ],
)
def test_other_ways_to_write_a_hit(run, text, log_format):
    assert run(text, log_format=log_format).paths == ["/a"]
