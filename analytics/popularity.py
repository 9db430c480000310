"""Writes down each book's recent readers, for the shop to sort by."""

from collections import defaultdict
from datetime import timedelta

from django.utils import timezone

from analytics.models import DailyViews
from core.batches import batched
from core.db import atomic_write
from shop.models import Book
from shop.search import journal

HALF_LIFE_DAYS = 7
DAYS_COUNTED = 56
BOOKS_AT_ONCE = 500


def update() -> None:
    """Only figures that differ are written, so most runs touch just the books viewed since."""
    wanted = _decayed_views()
    stored = dict(Book.objects.exclude(popularity=0).values_list("pk", "popularity"))
    differing = sorted(pk for pk in wanted.keys() | stored if wanted.get(pk) != stored.get(pk))
    for batch in batched(differing, BOOKS_AT_ONCE):
        _write({pk: wanted.get(pk, 0) for pk in batch})


def _decayed_views() -> dict[int, float]:
    today = timezone.localdate()
    totals: dict[int, float] = defaultdict(float)
    for age in range(DAYS_COUNTED):
        day = DailyViews.objects.filter(day=today - timedelta(days=age), views__gt=0)
        worth = 0.5 ** (age / HALF_LIFE_DAYS)
        for book, views in day.values_list("book_id", "views"):
            totals[book] += views * worth
    return {book: round(total, 3) for book, total in totals.items()}


@atomic_write
def _write(popularity: dict[int, float]) -> None:
    # Locked in id order, as an order locks them.
    locked = Book.objects.filter(pk__in=popularity).order_by("pk").select_for_update()
    books = [Book(pk=pk, popularity=popularity[pk]) for pk in locked.values_list("pk", flat=True)]
    Book.objects.bulk_update(books, ["popularity"])
    journal.record_changes(figures=popularity)
