"""What counting and logging add to a page, a year's queries, and what clearing keys costs Redis."""

from collections.abc import Callable
from datetime import date, timedelta
from functools import partial
from statistics import median
from unittest.mock import patch

import numpy as np
from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.db import connection, transaction
from django.test import RequestFactory, override_settings
from django.utils import timezone
from redis import Redis

from analytics.counters import tallies
from analytics.counters.queries import days_from, top_books, views_over_time
from analytics.counters.services import VIEWED, archive_past_days
from analytics.ranking import queries as ranking_queries
from benchmarks.harness import benchmark, median_seconds, milliseconds, row, seeded, table
from benchmarks.sites import USER_AGENT, reset_slowlog, slowest_redis_command, throwaway_site
from core.batches import batched
from core.redis.client import redis, script
from project.pages import book as page
from project.pages import cache as page_cache
from shop.catalogue.edits import Edit
from shop.catalogue.models import Book
from shop.catalogue.services import save_books

# Redis makes a million keys or marks many times as fast as Python can send them.
SET_KEYS = "for n = ARGV[2], ARGV[3] do redis.call('SET', ARGV[1] .. n, 1) end"
ADD_MARKS = """
for n = ARGV[2], ARGV[3] do redis.call('SADD', ARGV[1], string.format('g%016x:1', n)) end
"""


@benchmark(requests=10, books=100, views=10_000, keys=1000)
@throwaway_site()
def counting(
    requests: int = 400, books: int = 100_000, views: int = 10_000_000, keys: int = 1_000_000
) -> None:
    """Times a book page with and without counting, queries a year's views, and clears keys."""
    table("Work", "ms")
    page_cost(requests)
    queries(books, views)
    clearing(keys)


def page_cost(requests: int) -> None:
    """Every request is a new guest's, which is the most work."""

    book = save_books([Edit("a", {"title": "The Ferry"})])[0].book
    whole = WSGIHandler()
    others = [name for name in settings.MIDDLEWARE if not name.startswith("analytics.")]
    with override_settings(MIDDLEWARE=others):
        bare = WSGIHandler()

    def get(handler: WSGIHandler, number: int) -> float:
        guest = {"REMOTE_ADDR": f"10.0.{number // 256}.{number % 256}", "HTTP_HOST": "localhost"}
        environ = RequestFactory(HTTP_USER_AGENT=USER_AGENT).get("/books/a/").environ | guest
        return milliseconds(lambda: handler(environ, lambda *answer: len).close())

    def ping(*given: object) -> None:
        redis().ping()

    counted, plain, pinged = [], [], []
    for number in range(requests):
        counted.append(get(whole, number))
        with (
            patch.object(page, "count_book_page", lambda *given: None),
            patch.object(page_cache, "count_page", lambda *given: None),
            patch.object(page, "place_today", lambda book: 1),
        ):
            plain.append(get(bare, number))
            with patch.object(page, "count_book_page", ping):
                pinged.append(get(bare, number))
    assert [(place.book, place.views) for place in ranking_queries.day_ranking(1).places] == [
        (book, requests)
    ]
    added, peer = (median(np.subtract(times, plain).tolist()) for times in (counted, pinged))
    row("A bare book page", median(plain))
    row("Counting and logging add", added)
    row("A Redis PING in their place adds", peer)


def clearing(size: int) -> None:

    yesterday = timezone.localdate() - timedelta(days=1)

    def repeat(source: str, name: str) -> None:
        for first in range(0, size, 5000):
            script(source)(args=[name, first, min(first + 5000, size) - 1])

    many_keys = partial(repeat, SET_KEYS, f"{VIEWED.name(yesterday)}:")
    many_marks = partial(repeat, ADD_MARKS, VIEWED.name(yesterday))

    def scan_and_unlink() -> None:
        for batch in batched(VIEWED.existing(), 500):
            redis().unlink(*map(VIEWED.name, batch))

    def keys_and_del() -> None:
        with Redis.from_url(settings.REDIS_URL, socket_timeout=120) as patient:
            patient.delete(*patient.keys(f"{VIEWED.prefix}*"))

    def crowded_marks() -> None:
        """The job itself, among a million keys that are not its own."""
        many_marks()
        repeat(SET_KEYS, "other:")

    trials: list[tuple[str, Callable[[], None], Callable[[], None]]] = [
        ("keys, SCAN and UNLINK", many_keys, scan_and_unlink),
        ("keys, KEYS and DEL", many_keys, keys_and_del),
        ("marks, KEYS and DEL", many_marks, keys_and_del),
        ("marks among as many other keys, the midnight job", crowded_marks, archive_past_days),
    ]
    for name, fill, clear in trials:
        fill()
        reset_slowlog()
        clear()
        longest, _words = slowest_redis_command()
        assert not any(VIEWED.existing())
        row(f"Longest command in clearing {size:,} {name}", longest)
    redis().flushall(asynchronous=True)


@transaction.atomic
def insert_books(count: int) -> None:
    """As copies of the one book, in SQL: the ORM would take longer than all that is measured."""

    fields = [f for f in Book._meta.concrete_fields if f.name not in ("id", "sku")]
    columns = ", ".join(f"`{field.column}`" for field in fields)
    with connection.cursor() as cursor:
        while (made := Book.objects.count()) < count:
            cursor.execute(
                f"INSERT INTO shop_book (sku, {columns}) "
                f"SELECT CONCAT(id, '-', %s), {columns} FROM shop_book LIMIT %s",
                [made, count - made],
            )


@transaction.atomic
def insert_daily_views(days: list[date], share: float) -> None:
    """That share of the books on each day. In book order, which keeps both indexes in order."""
    each_day = " UNION ALL ".join(["SELECT %s AS day"] * len(days))
    with connection.constraint_checks_disabled(), connection.cursor() as cursor:
        cursor.execute(
            "INSERT INTO analytics_dailyviews (day, book_id, views) "
            f"SELECT day, id, 1 FROM shop_book, ({each_day}) AS days "
            "WHERE CRC32(CONCAT(day, id)) < %s ORDER BY id",
            [*days, share * 2**32],
        )


def queries(books: int, views: int) -> None:
    """Views fall evenly on the books, which leaves the most to add up."""

    insert_books(books)
    ids, chance = (
        np.array(Book.objects.values_list("pk", flat=True)),
        np.random.default_rng(seeded(0)),
    )
    last = timezone.localdate()
    first = last - timedelta(days=364)
    for day in days_from(first, last):
        viewed = chance.choice(ids, views // 365)
        counts = tallies.sum_by_id(
            [np.column_stack([viewed, *np.ones((2, len(viewed)), np.int64)])]
        )
        tallies.add_hours({("book", day, 1): counts})
    insert_daily_views(days_from(first, last)[-60:], views / 365 / books)
    tallies.roll_up()
    among, month = np.ones(ids.max() + 1, bool), ranking_queries.Period.MONTH
    rank = partial(ranking_queries.latest_period_ranking, month, among, slice(30))
    row("The month's ranking, from SQL", milliseconds(rank))
    calls: dict[str, Callable[[], object]] = {
        "The month's ranking, from cached totals": rank,
        "A year's top books": partial(top_books, first, last),
        "A year by day": partial(views_over_time, first, last, "day", "book"),
        "One book's year by day": partial(views_over_time, first, last, "day", "book", int(ids[0])),
    }
    for name, call in calls.items():
        row(name, 1000 * median_seconds(call, 5))
