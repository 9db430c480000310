import pytest

from analytics.tests.sessionizer.logs import line

ABC = [line("/a"), line("/b", 1, "/a"), line("/c", 2, "/b")]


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
