"""What counting and logging add to a page, what clearing keys costs Redis, and a year's queries.

Run it as `python -m benchmarks.counting [SCALE]`; a SCALE of 0.01 is a quick trial.
"""

import sys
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

from benchmarks.site import throwaway_site
from benchmarks.timing import median_seconds, milliseconds
from core.batches import batched
from core.redis.client import redis, script

BROWSER = "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0"
# Redis makes a million keys or marks many times as fast as Python can send them.
SET_KEYS = "for n = ARGV[2], ARGV[3] do redis.call('SET', ARGV[1] .. n, 1) end"
ADD_MARKS = """
for n = ARGV[2], ARGV[3] do redis.call('SADD', ARGV[1], string.format('g%016x:1', n)) end
"""


def page_cost(requests: int) -> None:
    """Every request is a new guest's, which is the most work."""
    from analytics.ranking import queries as ranking_queries
    from project.pages import book as page
    from shop.catalogue.edits import Edit
    from shop.catalogue.services import save_books

    book = save_books([Edit("a", {"title": "The Ferry"})])[0].book
    whole = WSGIHandler()
    others = [name for name in settings.MIDDLEWARE if not name.startswith("analytics.")]
    with override_settings(MIDDLEWARE=others):
        bare = WSGIHandler()

    def get(handler: WSGIHandler, number: int) -> float:
        guest = {"REMOTE_ADDR": f"10.0.{number // 256}.{number % 256}", "HTTP_HOST": "localhost"}
        environ = RequestFactory(HTTP_USER_AGENT=BROWSER).get("/books/a/").environ | guest
        return milliseconds(lambda: handler(environ, lambda *answer: len).close())

    def ping(*given: object) -> None:
        redis().ping()

    counted, plain, pinged = [], [], []
    for number in range(requests):
        counted.append(get(whole, number))
        with (
            patch.object(page, "count_book_page", lambda *given: None),
            patch.object(ranking_queries, "place_today", lambda book: 1),
        ):
            plain.append(get(bare, number))
            with patch.object(page, "count_book_page", ping):
                pinged.append(get(bare, number))
    assert [(place.book, place.views) for place in ranking_queries.day_ranking(1).places] == [
        (book, requests)
    ]
    added, peer = (median(np.subtract(times, plain).tolist()) for times in (counted, pinged))
    print(f"Book page: {median(plain):.2f} ms bare; counting and logging add {added:.3f} ms")
    print(f"A Redis PING in their place adds {peer:.3f} ms")


def clearing(size: int) -> None:
    from analytics.counters.services import VIEWED, archive_past_days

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

    redis().config_set("slowlog-log-slower-than", 100)
    redis().config_set("slowlog-max-len", 100_000)
    trials: list[tuple[str, Callable[[], None], Callable[[], None]]] = [
        ("keys, SCAN and UNLINK", many_keys, scan_and_unlink),
        ("keys, KEYS and DEL", many_keys, keys_and_del),
        ("marks, KEYS and DEL", many_marks, keys_and_del),
        (
            "marks among as many other keys, the midnight job",
            crowded_marks,
            archive_past_days,
        ),
    ]
    for name, fill, clear in trials:
        fill()
        redis().slowlog_reset()
        clear()
        longest = max((entry["duration"] for entry in redis().slowlog_get(100_000)), default=100)
        assert not any(VIEWED.existing())
        print(f"Clearing {size:,} {name}: longest command {longest / 1000:.1f} ms")
    redis().flushall(asynchronous=True)


@transaction.atomic
def insert_books(count: int) -> None:
    """As copies of the one book, in SQL: the ORM would take longer than all that is measured."""
    from shop.models import Book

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
    from analytics.counters import tallies
    from analytics.counters.queries import days_from, top_books, views_over_time
    from analytics.ranking import queries as ranking_queries
    from shop.models import Book

    insert_books(books)
    ids, chance = np.array(Book.objects.values_list("pk", flat=True)), np.random.default_rng(0)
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
    print(f"The month's ranking, from SQL: {milliseconds(rank):.0f} ms")
    calls: dict[str, Callable[[], object]] = {
        "The month's ranking, from kept totals": rank,
        "A year's top books": partial(top_books, first, last),
        "A year by day": partial(views_over_time, first, last, "day", "book"),
        "One book's year by day": partial(views_over_time, first, last, "day", "book", int(ids[0])),
    }
    for name, call in calls.items():
        print(f"{name}: {1000 * median_seconds(call, 5):.0f} ms")


def main() -> None:
    scale = float(sys.argv[1]) if sys.argv[1:] else 1
    with throwaway_site():
        page_cost(max(200, int(400 * scale)))
        queries(int(100_000 * scale), int(10_000_000 * scale))
        clearing(int(1_000_000 * scale))


if __name__ == "__main__":
    main()
