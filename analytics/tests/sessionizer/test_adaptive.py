import random
from functools import partial

import pytest

from analytics.sessionizer import planner
from analytics.sessionizer.methods import adaptive, learner
from analytics.tests.sessionizer.helpers import line

ABC = [line("/a"), line("/b", 1, "/a"), line("/c", 2, "/b")]


@pytest.fixture
def run(run):
    return partial(run, method="adaptive")


def walk(*pages, user="me", every=5):
    """Lines with no referrer field."""
    return [line(page, n * every, None, user=user) for n, page in enumerate(pages)]


def crowd(size, *pages, every=5):
    return [text for n in range(size) for text in walk(*pages, user=f"{pages}{n}", every=every)]


def mine(output, table="paths", column="path"):
    return [row[column] for row in output.rows(table) if row["visitor"] == "me"]


def test_a_log_may_have_one_hit_or_none(run):
    assert run(line("/a")).paths == ["/a"]
    assert run(line("/a.css")).paths == []


def test_the_home_page_does_not_end_a_visit(run):
    output = run(line("/a"), line("/", 9, "/a"), line("/b", 20, "/"), line("/c", 30, "/"))
    assert output.column("visits", "trail") == ["/a|/|/b|</|/c"]


def test_a_referrer_holds_a_visit_together_until_a_long_pause(run):
    hits = [line("/pay"), line("/done", 1799, "/pay"), line("/a", 1799 + 7200, "/done")]
    output = run(*hits, words={"/pay": 20, "/done": 20})
    assert output.paths == ["/pay|/done", "/a"]
    assert output.reasons == ["first_hit", "long_pause"]


@pytest.mark.parametrize(("words", "visits"), [(200, 2), (9000, 1)])
def test_a_long_page_allows_a_longer_pause(run, words, visits):
    assert len(run(line("/a"), line("/b", 3000, "/a"), words={"/a": words}).reasons) == visits


@pytest.mark.parametrize(
    ("source", "reasons"), [("/a", ["first_hit"]), ("/x", ["first_hit", "arrival"])]
)
def test_after_a_break_only_a_link_continues_the_visit(run, source, reasons):
    output = run(*walk("/a", "/b", every=400), words={"/a": 100}, links=[(source, "/b")])
    assert output.reasons == reasons


@pytest.mark.parametrize(("pace", "visits"), [(10, 2), (900, 1)])
def test_a_slow_reader_is_given_longer(run, pace, visits):
    pages = [f"/{n}" for n in range(12)]
    hits = [line(page, n * pace, f"/{n - 1}", user="me") for n, page in enumerate(pages)]
    last = line("/last", 11 * pace + 2000, "/11", user="me")
    others = crowd(30, *pages, "/last", every=30)
    assert len(mine(run(*hits, last, *others), "visits", "visit")) == visits


@pytest.mark.parametrize(
    ("referrer", "links", "paths"),
    [
        ("/c", [("/a", "/d")], ["/a|/b|/c|/d|/e"]),
        ("/a", [("/c", "/d")], ["/a|/b|/c", "/a|/d|/e"]),
        ("-", [("/a", "/d")], ["/a|/b|/c", "/a|/d|/e"]),
        ("/x", [("/b", "/d")], ["/a|/b|/c", "/a|/b|/d|/e"]),
        ("-", [("/d", "/a"), ("/a", "/b"), ("/b", "/c")], ["/a|/b|/c", "/d|/e"]),
    ],
)
def test_paths_are_completed(run, referrer, links, paths):
    site = dict.fromkeys(("/a", "/b", "/c", "/d", "/e"), 100)
    hits = [*ABC, line("/d", 3, referrer), line("/e", 4, "/d")]
    assert run(*hits, words=site, links=links).paths == paths


def test_with_no_referrers_and_no_topology_pages_follow_one_another(run):
    assert run(*walk("/a", "/b", "/c")).paths == ["/a|/b|/c"]


@pytest.mark.parametrize("referrer", ["-", "/x"])
def test_a_click_that_the_referrer_denies_needs_a_link_that_others_took(run, referrer):
    me = [line("/a", user="me"), line("/b", 5, referrer, user="me")]
    others = [
        line(*hit, user=f"other{n}") for n in range(9) for hit in (("/a", 0), ("/b", 5, "/a"))
    ]
    assert mine(run(*me)) == ["/a", "/b"]
    assert mine(run(*me, *others)) == ["/a|/b"]


def test_a_link_that_nobody_clicks_loses_to_one_that_many_do(run):
    links = [("/a", "/b"), ("/a", "/c"), ("/b", "/c"), ("/b", "/d"), ("/a", "/e")]
    me = walk("/a", "/b", "/c")
    others = [*crowd(100, "/a", "/c"), *crowd(1000, "/b", "/d"), *crowd(100, "/a", "/b", "/e")]
    assert mine(run(*me, links=links)) == ["/a|/b|/c"]
    assert mine(run(*me, *others, links=links)) == ["/a|/b", "/a|/c"]


def test_a_later_hit_settles_an_earlier_doubt(run):
    """A reader who is back at /a for /d has probably been opening its links in turn."""
    links = [("/a", "/b"), ("/a", "/c"), ("/a", "/d"), ("/b", "/c")]
    links += [("/b", f"/other{n}") for n in range(5)]
    assert run(*walk("/a", "/b", "/c"), links=links).paths == ["/a|/b|/c"]
    assert run(*walk("/a", "/b", "/c", "/d"), links=links).paths == ["/a|/b", "/a|/c", "/a|/d"]


def test_a_repeat_is_a_reload_unless_nobody_reloads_a_first_page(run):
    me = walk("/a", "/b", "/b", "/c")
    going_back = crowd(40, "/a", "/b", "/b", "/c")
    reloading = crowd(40, "/a", "/a", "/b", "/c")
    assert mine(run(*me)) == mine(run(*me, *going_back, *reloading)) == ["/a|/b|/c"]
    assert mine(run(*me, *going_back)) == ["/a|/b", "/a|/b|/c"]
    double_click = walk("/a", "/b", "/b", "/c", every=1)
    assert mine(run(*double_click, *going_back)) == ["/a|/b|/c"]


def test_a_repeat_with_another_referrer_is_not_a_reload(run):
    assert run(*ABC, line("/c", 9, "/a")).paths == ["/a|/b|/c", "/a|/c"]


def test_a_visit_longer_than_a_batch_stays_one_visit(run, monkeypatch):
    monkeypatch.setattr(adaptive, "BATCH_HITS", 700)
    output = run(*(line(f"/{n}", n, f"/{n - 1}") for n in range(1000)))
    assert output.reasons == ["first_hit"]
    assert [path.count("|") + 1 for path in output.paths] == [500, 200, 300]


def test_a_page_outside_the_sample_is_judged_alike_in_any_bucket(run, monkeypatch):
    """Were /rare known to the sample, its many unclicked links would make it no likely click."""
    monkeypatch.setattr(learner, "SAMPLE_HITS", 600)
    links = [("/a", "/b"), ("/a", "/rare")]
    late = [line(page, at, None, user="late") for page, at in (("/a", 0), ("/rare", 1500))]
    hits = [*crowd(900, "/a", "/b"), *late]
    in_one_bucket = run(*hits, links=links).files
    monkeypatch.setattr(planner, "LOG_BYTES_PER_BUCKET", 30_000)
    assert run(*hits, links=links).files == in_one_bucket


@pytest.mark.parametrize("clicks", [12, 3000])
def test_a_referrer_on_the_path_is_the_anchor_however_long_ago(run, clicks):
    branch = [("/b", "/hub"), ("/hub", "/b"), ("/c", "/b")]
    hits = [("/hub", "-"), *branch * (clicks // 3), ("/last", "/hub")]
    output = run(*(line(page, n, referrer) for n, (page, referrer) in enumerate(hits)))
    assert output.paths[-1] == "/hub|/last"


def test_fully_referred_walks_are_rebuilt_as_the_referrer_method_does(run):
    chance, hits = random.Random(1), []
    for user in map(str, range(300)):
        path = ["/a"]
        hits.append(line("/a", user=user))
        for n in range(1, 40):
            last = path[-1]
            if chance.random() < 0.35:
                del path[chance.randint(1, len(path)) :]
            page = chance.choice([f"/{p}" for p in "abcdefg" if f"/{p}" not in (last, path[-1])])
            hits.append(line(page, n * 5, path[-1], user=user))
            path.append(page)
    assert run(*hits).paths == run(*hits, method="referrer").paths


@pytest.mark.parametrize("referred", [0, 3])
def test_a_referrer_field_that_is_nearly_always_blank_is_as_good_as_none(
    run, monkeypatch, referred
):
    def log(blank):
        hits = [
            line(f"/{n}/{at}", at * 5, blank, user=f"u{n}") for n in range(300) for at in range(3)
        ]
        return hits + [line("/last", 20, f"/{n}/0", user=f"u{n}") for n in range(referred)]

    blank = run(*log("-"))
    paths, files = blank.paths, blank.files
    assert len(paths) == 300 + referred
    assert paths == run(*log(None)).paths
    monkeypatch.setattr(planner, "LOG_BYTES_PER_BUCKET", 30_000)
    assert run(*log("-")).files == files
