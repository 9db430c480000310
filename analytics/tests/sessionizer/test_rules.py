import pytest

from analytics.sessionizer import reducer
from analytics.sessionizer.methods.base import MAX_TRAIL_STEPS
from analytics.tests.sessionizer.helpers import line

ABC = [line("/a"), line("/b", 1, "/a"), line("/c", 2, "/b")]


def test_the_home_page_begins_a_visit(run):
    hits = [line("/a"), line("/", 1, "/a"), line("/start", 2, "/")]
    assert run(*hits).paths == ["/a", "/|/start"]
    assert run(*hits).reasons == ["first_hit", "home"]
    assert run(*hits, home="/start").paths == ["/a|/", "/start"]


def test_going_back_to_the_home_page_begins_a_visit(run):
    output = run(line("/"), line("/a", 1, "/"), line("/b", 2, "https://shop.example"))
    assert output.paths == ["/|/a", "/b"]
    assert output.reasons == ["first_hit", "from_home"]


def test_no_referrer_begins_a_visit_after_ten_seconds(run):
    output = run(line("/a"), line("/b", 10), line("/c", 21))
    assert output.column("visits", "hits") == ["2", "1"]
    assert output.reasons == ["first_hit", "no_referrer"]


def test_a_log_without_referrers_is_not_cut_for_lacking_them(run):
    assert run(line("/a", 0, None), line("/b", 300, None)).reasons == ["first_hit"]


@pytest.mark.parametrize(
    ("words", "seconds"),
    [({"/a": 1000}, 300), ({"/a": 0}, 60), ({"/a": ""}, 600), ({"/b": 5}, 600), (None, 600)],
)
def test_a_visit_ends_once_the_page_could_have_been_read(run, words, seconds):
    just_before = run(line("/a"), line("/b", seconds - 1, "/a"), words=words)
    exactly = run(line("/a"), line("/b", seconds, "/a"), words=words)
    assert just_before.reasons == ["first_hit"]
    assert exactly.reasons == ["first_hit", "reading_time"]


@pytest.mark.parametrize(
    ("referrer", "links", "paths", "trail"),
    [
        ("/c", [("/a", "/d")], ["/a|/b|/c|/d|/e"], "/a|/b|/c|/d|/e"),
        ("/a", [("/c", "/d")], ["/a|/b|/c", "/a|/d|/e"], "/a|/b|/c|</b|</a|/d|/e"),
        ("-", [("/a", "/d")], ["/a|/b|/c", "/a|/d|/e"], "/a|/b|/c|</b|</a|/d|/e"),
        ("/x", [("/a", "/d"), ("/b", "/d")], ["/a|/b|/c", "/a|/b|/d|/e"], "/a|/b|/c|</b|/d|/e"),
        ("-", [("/d", "/a")], ["/a|/b|/c", "/d|/e"], "/a|/b|/c|/d|/e"),
    ],
)
def test_paths_are_completed(run, referrer, links, paths, trail):
    output = run(*ABC, line("/d", 3, referrer), line("/e", 4, "/d"), links=links)
    assert output.paths == paths
    assert output.column("visits", "trail") == [trail]


def test_the_anchor_is_the_latest_match(run):
    output = run(*ABC, line("/a", 3, "/c"), line("/d", 4, "/a"), line("/e", 5, "/a"))
    assert output.paths == ["/a|/b|/c|/a|/d", "/a|/b|/c|/a|/e"]


def test_a_reload_is_a_hit_but_not_a_step(run):
    output = run(line("/a"), line("/b", 1, "/a"), line("/b", 5, "/a"), line("/c", 9, "/a"))
    assert output.column("visits", "hits") == ["4"]
    assert [(row["path"], row["start"][-3:], row["end"][-3:]) for row in output.rows("paths")] == [
        ("/a|/b", "00Z", "05Z"),
        ("/a|/c", "00Z", "09Z"),
    ]


def test_long_paths_and_trails_are_bounded(run, monkeypatch):
    monkeypatch.setattr(reducer, "BATCH_STEPS", 1200)
    monkeypatch.setattr(reducer, "PIECE_BYTES", 3000)
    output = run(*(line(f"/{n}", n, f"/{n - 1}") for n in range(MAX_TRAIL_STEPS + 2)))
    assert [path.count("|") + 1 for path in output.paths] == [500] * 20 + [2]
    assert output.paths[1].startswith("/500|")
    [visit] = output.rows("visits")
    assert visit["trail"].endswith("|/9999|...")
    assert (visit["hits"], visit["exit"]) == ("10002", "/10001")


@pytest.mark.parametrize(("settings", "gap"), [({}, 1800), ({"timeout_minutes": 1.5}, 90)])
def test_timeout_cuts_on_the_gap_alone(run, settings, gap):
    hits = [line("/a"), line("/", gap - 1), line("/b", 2 * gap - 1, "/")]
    output = run(*hits, method="timeout", **settings)
    assert output.paths == ["/a|/", "/b"]
    assert output.reasons == ["first_hit", "timeout"]


def test_timeout_lists_the_pages_as_they_were_requested(run):
    output = run(*ABC, line("/c", 3, "/b"), line("/d", 4, "/a"), method="timeout")
    assert output.paths == output.column("visits", "trail") == ["/a|/b|/c|/c|/d"]


def test_referrer_keeps_a_visit_however_long_the_gap(run):
    output = run(*ABC, line("/d", 100_000, "/a"), method="referrer")
    assert output.column("visits", "trail") == ["/a|/b|/c|</b|</a|/d"]


def test_referrer_cuts_where_the_referrer_is_not_in_this_visit(run):
    output = run(*ABC, line("/d", 3, "/x"), line("/e", 4, "/c"), method="referrer")
    assert output.reasons == ["first_hit", "referrer_not_in_visit", "referrer_not_in_visit"]


@pytest.mark.parametrize("none", ["-", "https://other.example/a", None])
def test_referrer_allows_ten_seconds_to_a_hit_that_has_none(run, none):
    hits = [line("/a", 0, none), line("/b", 10, none), line("/c", 21, none)]
    output = run(*hits, links=[("/a", "/b")], method="referrer")
    assert output.reasons == ["first_hit", "no_referrer"]
    assert output.paths == ["/a", "/b", "/c"]


def test_a_referrer_on_an_abandoned_branch_begins_a_path_but_not_a_visit(run):
    output = run(*ABC, line("/d", 3, "/a"), line("/e", 4, "/c"), method="referrer")
    assert output.reasons == ["first_hit"]
    assert output.paths == ["/a|/b|/c", "/a|/d", "/e"]
