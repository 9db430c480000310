"""Keeps the cached totals and each book's popularity up to date."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import date, timedelta

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from analytics.counters.models import DailyViews
from analytics.counters.services import RANKING
from analytics.ranking.queries import DAY, TOTALS, Period, cache_totals
from core.batches import batched
from core.db import after_commit, atomic_write
from core.redis.client import redis
from shop.catalogue.models import Book
from shop.search import journal

# Popularity is a book's views over so many days, with a view's weight halving each week.
POPULARITY_DAYS = 56
HALF_LIFE_DAYS = 7


def cache_todays_totals() -> None:
    today = timezone.localdate()
    cache_totals(today, today)


def cache_past_totals() -> None:
    """Runs ahead of time, so that no visitor waits for a month to be added up."""
    today = timezone.localdate()
    for period in Period:
        first = today - period.length + DAY
        cache_totals(first, today - DAY)
        cache_totals(first - period.length, first - DAY)


def update_popularity() -> None:
    """Writes only the figures that differ, so most runs touch just the books viewed since."""
    today = timezone.localdate()
    totals: dict[int, float] = defaultdict(float)
    for age in range(POPULARITY_DAYS):
        day = DailyViews.objects.filter(day=today - timedelta(days=age), views__gt=0)
        weight = 0.5 ** (age / HALF_LIFE_DAYS)
        for book, views in day.values_list("book_id", "views"):
            totals[book] += views * weight
    wanted = {book: round(total, 3) for book, total in totals.items()}
    stored = dict(Book.objects.exclude(popularity=0).values_list("pk", "popularity"))
    differing = sorted(pk for pk in wanted.keys() | stored if wanted.get(pk) != stored.get(pk))
    for batch in batched(differing, 500):
        _write_popularity({pk: wanted.get(pk, 0) for pk in batch})


@atomic_write
def _write_popularity(popularity: dict[int, float]) -> None:
    # Books are locked in id order, as an order locks them.
    locked = Book.objects.filter(pk__in=popularity).order_by("pk").select_for_update()
    books = [Book(pk=pk, popularity=popularity[pk]) for pk in locked.values_list("pk", flat=True)]
    Book.objects.bulk_update(books, ["popularity"])
    journal.record_changes(figures=popularity)


@transaction.atomic
def subtract_views(views: Mapping[tuple[date, int], int]) -> None:
    """Takes so many views, by day and book, out of the rankings."""
    for (day, book), number in sorted(views.items()):
        saved = DailyViews.objects.filter(day=day, book_id=book)
        saved.filter(views__lte=number).delete()
        saved.update(views=F("views") - number)
    after_commit(_subtract_in_redis, views)


def move_views(views: Mapping[date, int], book: Book, *, to: Book) -> None:
    """Gives so many of a book's views, by day, to another."""
    for day, number in views.items():
        saved, is_new = to.daily_views.get_or_create(day=day, defaults={"views": number})
        if not is_new:
            to.daily_views.filter(pk=saved.pk).update(views=F("views") + number)
    after_commit(_add_in_redis, views, to.pk)
    subtract_views({(day, book.pk): number for day, number in views.items()})


def _add_in_redis(views: Mapping[date, int], book: int) -> None:
    for day in views.keys() & map(date.fromisoformat, RANKING.existing()):
        redis().zincrby(RANKING.name(day), views[day], str(book))


def _subtract_in_redis(views: Mapping[tuple[date, int], int]) -> None:
    with redis().pipeline() as pipe:
        for (day, book), number in views.items():
            pipe.zadd(RANKING.name(day), {str(book): -number}, xx=True, incr=True)
        for day in {day for day, _book in views}:
            pipe.zremrangebyscore(RANKING.name(day), "(-inf", 0)
        pipe.execute()
    for days in TOTALS.existing():
        redis().unlink(TOTALS.name(days))
