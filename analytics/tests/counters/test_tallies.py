import random
from collections import Counter
from datetime import date, timedelta
from itertools import count

import numpy as np
import pytest
from django.db import connection
from hypothesis import given
from hypothesis import strategies as st
from redis.connection import AbstractConnection

from analytics import tasks
from analytics.counters import queries, services, tallies, taste
from analytics.counters.models import DailyViews, Tally
from core.redis.client import redis

DAY = date(2030, 1, 1)


class Killed(Exception):
    pass


def totals(first=DAY, last=DAY, **options):
    return [(point.raw, point.unique) for point in queries.views_over_time(first, last, **options)]


def test_a_flush_killed_at_any_step_loses_and_doubles_nothing(make_book, make_member, monkeypatch):
    book, send = make_book("a", tags="sea"), AbstractConnection.send_packed_command
    left = None

    def step(run, *args, **options):
        nonlocal left
        if left is not None and (left := left - 1) == -1:
            raise Killed
        return run(*args, **options)

    monkeypatch.setattr(
        AbstractConnection, "send_packed_command", lambda *a, **k: step(send, *a, **k)
    )
    for views in count(1):
        member = make_member(f"m{views}")
        services.count_request(f"m{member.pk}", book=book, page="/", missed_search="x")
        left = views - 1
        try:
            with connection.execute_wrapper(step):
                tasks.flush_views()
            break
        except Killed:
            left = None
        tasks.flush_views()
        assert list(taste.tag_weights(member.pk).values()) == [1]
    left = None
    assert views > 40
    assert totals() == totals(kind="book", pk=book.pk) == [(views, views)]
    assert set(Tally.objects.values_list("raw", "unique")) == {(views, views)}
    assert queries.missed_searches(DAY, DAY)[0].raw == DailyViews.objects.get().views == views


def test_simultaneous_flushes_add_once(race):
    services.count_request("g1", page="/")
    race([tallies.flush] * 4)
    assert totals() == [(1, 1)]


def test_a_view_during_a_flush_waits_for_the_next(db):
    services.count_request("g1", page="/")
    tallies.take_batch()
    services.count_request("g2", page="/")
    tallies.flush()
    assert totals() == [(2, 2)]


def test_redis_emptied_mid_hour_loses_only_what_was_not_flushed(db):
    services.count_request("g1", page="/")
    tallies.flush()
    services.count_request("lost", page="/")
    redis().flushall()
    services.count_request("g2", page="/")
    tallies.flush()
    assert totals(by="hour")[12] == (2, 2)


def test_redis_restored_to_before_a_flush_doubles_nothing(db):
    services.count_request("g1", page="/")
    copy = redis().dump(tallies.WAITING.name())
    tallies.flush()
    redis().restore(tallies.WAITING.name(), 0, copy)
    tallies.flush()
    assert totals() == [(1, 1)]


@pytest.mark.parametrize(
    ("zone", "day", "hours", "expected"),
    [
        ("Europe/Berlin", date(2030, 10, 27), 25, ["02:00+0200", "02:00+0100"]),
        ("Europe/Berlin", date(2030, 3, 31), 23, ["01:00+0100", "03:00+0200"]),
        ("Asia/Kolkata", date(2030, 3, 31), 24, ["06:00+0530", "07:00+0530"]),
    ],
)
def test_hours_are_those_of_the_shops_clock(db, at, settings, zone, day, hours, expected):
    settings.TIME_ZONE = zone
    for time in ("00:45", "01:45"):
        at(f"{day} {time}")
        services.count_request("g1", page="/")
    tallies.flush()
    points = queries.views_over_time(day, day, by="hour")
    assert [f"{point.start:%H:%M%z}" for point in points if point.raw] == expected
    assert (len(points), totals(day, day)) == (hours, [(2, 1)])


def test_any_range_adds_up_with_roll_ups_and_late_counts(make_book, at):
    chance, books = random.Random(1), [make_book(sku).pk for sku in "abc"]
    days, added = [date(2028, 12, 20) + timedelta(days=n) for n in range(400)], []

    def add(times):
        for day in chance.sample(days, times):
            added.append((day, chance.choice(books), chance.randint(1, 9)))
            tallies.add_hours({("book", day, 1): np.array([[*added[-1][1:], 1]])})

    add(40)
    at("2030-06-01 00:00")
    tallies.roll_up()
    tallies.expire()
    assert Tally.objects.filter(span="year", breakdown__isnull=False).count() >= 2
    assert not Tally.objects.filter(span="hour", breakdown__isnull=False).exists()
    for late in (0, 3):
        add(late)
        for first, last in [days[::399], *(sorted(chance.sample(days, 2)) for _ in range(15))]:
            wanted = Counter()
            for day, book, raw in added:
                wanted[book] += raw * (first <= day <= last)
            assert {row.subject.pk: row.raw for row in queries.top_books(first, last)} == +wanted
            for by in ("week", "month", "year"):
                points = totals(first, last, by=by, kind="book")
                assert sum(raw for raw, _unique in points) == wanted.total()


COUNT = st.integers(-50, 50)


@given(st.lists(st.tuples(st.integers(1, 5), COUNT, COUNT)), st.sampled_from([1, 10**8]))
def test_counts_add_up_by_id_whether_ids_are_dense_or_sparse(rows, spread):
    raw, unique = Counter(), Counter()
    for pk, views, people in rows:
        raw[pk * spread] += views
        unique[pk * spread] += people
    parts = [np.array([row]) * (spread, 1, 1) for row in rows]
    assert tallies.sum_by_id(parts).tolist() == [[pk, raw[pk], unique[pk]] for pk in sorted(raw)]
