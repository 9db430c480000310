"""The most viewed books of a day."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from django.db.models import Max
from django.utils import timezone
from redis import RedisError

from analytics.counting import RANKING
from analytics.models import DailyViews
from core.redis.client import redis
from core.redis.derived import BUILT
from shop.models import Book

MAX_PLACES = 1000
# Asked for beyond the places wanted, to stand in for books that have been unlisted since.
SPARE_PLACES = 200


@dataclass(frozen=True)
class Place:
    book: Book
    views: int


@dataclass(frozen=True)
class Ranking:
    day: date
    places: list[Place]

    @property
    def is_today(self) -> bool:
        return self.day == timezone.localdate()


def on_day(day: date, limit: int) -> Ranking:
    views = _best(day, min(limit, MAX_PLACES) + SPARE_PLACES)
    ids = list(views)
    books = Book.objects.in_order(ids[:limit])
    if len(books) < limit:
        books += Book.objects.in_order(ids[limit:])
    return Ranking(day, [Place(book, views[book.pk]) for book in books[:limit]])


def today(limit: int) -> Ranking:
    return on_day(timezone.localdate(), limit)


def latest(limit: int) -> Ranking:
    """Today's or, until someone has looked at a book today, that of the last day anyone did."""
    ranking = today(limit)
    if ranking.places:
        return ranking
    last_day = DailyViews.objects.filter(day__lt=ranking.day).aggregate(day=Max("day"))["day"]
    return on_day(last_day, limit) if last_day else ranking


def standing(book: Book) -> int | None:
    """The book's place today, counted from 1. Books with equal views share a place."""
    key = RANKING.name(timezone.localdate())
    with suppress(RedisError):
        if views := redis().zscore(key, str(book.pk)):
            return redis().zcount(key, f"({views}", "+inf") + 1
    return None


def _best(day: date, limit: int) -> dict[int, int]:
    with suppress(RedisError), redis().pipeline() as pipe:
        pipe.zscore(RANKING.name(day), BUILT)
        pipe.zrevrange(RANKING.name(day), 0, limit - 1, withscores=True)
        started, best = pipe.execute()
        if started is not None:
            return {int(book): int(views) for book, views in best if book}
    saved = DailyViews.objects.filter(day=day).order_by("-views", "-book_id")
    return dict(saved.values_list("book_id", "views")[:limit])
