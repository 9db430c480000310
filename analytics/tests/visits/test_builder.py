import random

import pytest

from analytics.tests.visits.helpers import log, table, trails
from analytics.visits import plan
from analytics.visits.builder import build_here

HOUR, DAY = 3600, 86400


@pytest.mark.main_flow
def test_a_purchase_is_one_visit_with_its_back_step_referrer_and_actions(own, make_book):
    make_book("a")
    log(own, 100, "v", "/", "https://WWW.Letter.example:8443/issue")
    log(own, 110, "v", "/books/a/", "/")
    log(own, 120, "v", "/books/b/", "/")
    log(own, 130, "v", "/cart/add/b/?outcome=added", "/books/b/", method="POST")
    log(own, 130, "v", "/books/b/", "/books/b/")
    log(own, 140, "v", "/cart/", "/books/b/")
    log(own, 150, "v", "/checkout/review/?outcome=ordered", "/cart/", method="POST")
    log(own, 160, "robot", "/", agent="Googlebot/2.1")
    log(own, 9 * HOUR, "v", "/ranking/")
    build_here(own)

    assert trails(own) == [(29, "/ /books/a/ </ /books/b/ /cart/"), (29, "/ranking/")]
    assert table(own, "visits").select("hits", "backs", "referrer", "began", "ended").rows() == [
        (5, 1, "letter.example", "first_hit", "long_pause"),
        (1, 0, "", "long_pause", "last_hit"),
    ]
    steps = table(own, "steps").filter(visit=1)
    assert [time and time.second for time in steps["time"]] == [40, 50, None, 0, 20]
    assert steps["is_jump"].to_list() == [True, False, False, False, False]
    assert table(own, "actions").select("visit", "action").rows() == [(1, "added"), (1, "ordered")]
    assert plan.next_build_plan(own) is None


def test_a_visit_across_midnight_stays_whole_though_built_in_between(other):
    log(other, -20, "v", "/a")
    build_here(other)
    log(other, 10, "v", "/b", "/a")
    log(other, 20, "w", "/c")
    build_here(other)
    assert trails(other) == [(28, "/a /b"), (29, "/c")]


def test_a_late_file_rebuilds_the_visits_it_touches_and_no_others(other):
    log(other, 10, "v", "/b", "/a")
    log(other, 9 * DAY, "w", "/far")
    build_here(other)
    far = other.days.latest("day").version
    late = log(other, -20, "v", "/a", origin="late")
    build_here(other)
    assert trails(other) == [(28, "/a /b"), (7, "/far")]
    assert other.days.latest("day").version == far

    late.unlink()
    build_here(other)
    assert trails(other) == [(29, "/b"), (7, "/far")]


def test_half_a_line_waits_for_its_end(other):
    file = log(other, 10, "v", "/a")
    whole = log(other, 20, "v", "/b", "/a").read_bytes()
    file.write_bytes(whole[:-1])
    build_here(other)
    assert trails(other) == [(29, "/a")]
    file.write_bytes(whole)
    build_here(other)
    assert trails(other) == [(29, "/a /b")]


def test_a_day_of_robots_alone_is_no_day_and_is_not_built_again(other):
    log(other, 10, "r", "/a", agent="Googlebot/2.1")
    build_here(other)
    assert not other.days.exists() and plan.next_build_plan(other) is None


@pytest.mark.parametrize("seed", range(3))
def test_every_hit_is_in_one_visit_in_any_order_of_arrival(other, settings, monkeypatch, seed):
    monkeypatch.setattr("analytics.visits.days.summarise", lambda *_: {})  # Slow, and unread here.
    chance, hits = random.Random(seed), []
    settings.TIME_ZONE = "Europe/Berlin"
    for visitor, pause in enumerate([60, 300, 900, 1500, 1700, 4 * HOUR]):
        second, page = chance.randint(-2 * HOUR, -HOUR), "-"
        for number in range(120 if pause == 1500 else 25):  # That one reads for two days on end.
            referrer, page = page, f"/{visitor}-{number}"
            hits.append((second := second + pause + chance.randint(0, 50), visitor, page, referrer))
    chance.shuffle(hits)
    for batch in range(3):
        monkeypatch.setattr(plan, "MAX_PLAN_BYTES", chance.choice([1, 10**9]))
        for hit in hits[batch::3]:
            log(other, *hit, origin=f"part{batch}")
        if batch == 2 and seed:
            settings.TIME_ZONE = chance.choice(["Asia/Seoul", "America/Denver"])
        build_here(other)

    arrived = table(other, "steps").filter(is_back=False)["page"]
    assert sorted(arrived) == sorted(page for _second, _visitor, page, _referrer in hits)
    assert sum(day.hits for day in other.days.all()) == len(hits)
    assert plan.next_build_plan(other) is None
