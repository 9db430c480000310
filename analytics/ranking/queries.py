"""Rankings: a quick one of a single day for the home page, and one by period and tag."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

import numpy as np
from django.db import models
from django.db.models import Max, Sum
from django.utils import timezone
from django.utils.encoding import force_bytes
from django.utils.translation import gettext_lazy as _
from numpy.typing import NDArray
from redis import RedisError

from analytics.counters.models import DailyViews
from analytics.counters.services import MIN_VIEWS_FOR_PLACE, RANKING
from core.cache.memory import cached
from core.cache.topics import CATALOGUE
from core.cache.versions import version_of
from core.redis.client import redis
from core.redis.derived import BUILT
from core.redis.keys import Expiring
from shop.catalogue.models import Book
from shop.search.postings import Mask

DAY = timedelta(days=1)
MAX_PLACES = 1000
# Extra places are read, to replace books that have been unlisted since they were viewed.
SPARE_PLACES = 200

# Views over a range of days, as packed pairs of book id and total.
TOTALS = Expiring("analytics:totals:{days}", ttl=timedelta(hours=2))
# SQL adds up fewer views than this at once, so a small shop needs no cache.
MIN_VIEWS_TO_CACHE = 2000

Totals = NDArray[np.int64]  # Views, indexed by book id.


class Period(models.TextChoices):
    """A week and a month end today, so that they do not start empty on a Monday or a first."""

    TODAY = "today", _("Today")
    WEEK = "week", _("Week")
    MONTH = "month", _("Month")

    @property
    def length(self) -> timedelta:
        return {"today": 1, "week": 7, "month": 30}[self.value] * DAY


@dataclass(frozen=True)
class Place:
    book: Book
    views: int
    place: int  # From 1. Books with equal views share a place.
    place_before: int | None = None  # None without views in the period before.

    @property
    def movement(self) -> int | None:
        """Places gained."""
        return None if self.place_before is None else self.place_before - self.place

    @property
    def distance(self) -> int:
        return abs(self.movement or 0)


@dataclass(frozen=True)
class Ranking:
    day: date  # The period's last day.
    places: list[Place]
    period: Period = Period.TODAY

    @property
    def first(self) -> date:
        return self.day - self.period.length + DAY

    @property
    def is_today(self) -> bool:
        return self.day == timezone.localdate()

    @property
    def has_movement(self) -> bool:
        return any(place.place_before for place in self.places)


def place_today(book: Book, unlisted: Sequence[int] = ()) -> int | None:
    """`unlisted` is from `unlisted_leaders`."""
    key = RANKING.name(timezone.localdate())
    with suppress(RedisError):
        scores: Any = redis().zmscore(key, [str(pk) for pk in (book.pk, *unlisted)])
        views, *others = (score or 0 for score in scores)
        if views >= MIN_VIEWS_FOR_PLACE:
            ahead = redis().zcount(key, f"({views}", "+inf")
            return ahead - sum(other > views for other in others) + 1
    return None


def unlisted_leaders() -> list[int]:
    """The books that were among today's most viewed, but are no longer in the ranking."""

    def read() -> list[int]:
        ids = {int(book) for book, _views in leaders(SPARE_PLACES) if book}
        return sorted(
            ids - set(Book.objects.listed().filter(pk__in=ids).values_list("pk", flat=True))
        )

    return cached("unlisted leaders", version_of(CATALOGUE), read)


def leaders(limit: int) -> list[tuple[bytes, float]]:
    """Today's first ids and their views, as Redis has them. Empty if it is down."""
    with suppress(RedisError):
        best: Any = redis().zrevrange(RANKING.name(timezone.localdate()), 0, limit, withscores=True)
        return list(best)
    return []


def day_ranking(limit: int, day: date | None = None) -> Ranking:
    """The first places of one day, by default today. It has no movement."""
    day = day or timezone.localdate()
    views = _most_viewed(day, min(limit, MAX_PLACES) + SPARE_PLACES)
    ids = list(views)
    books = Book.objects.in_order(ids[:limit])
    if len(books) < limit:
        books += Book.objects.in_order(ids[limit:])
    place_by_views: dict[int, int] = {}
    places = [
        Place(book, views[book.pk], place_by_views.setdefault(views[book.pk], position))
        for position, book in enumerate(books[:limit], 1)
    ]
    return Ranking(day, places)


def latest_day_ranking(limit: int) -> Ranking:
    """Today's ranking or, until today's first view, that of the last day with views."""
    ranking = day_ranking(limit)
    if ranking.places:
        return ranking
    last_day = DailyViews.objects.filter(day__lt=ranking.day).aggregate(day=Max("day"))["day"]
    return day_ranking(limit, last_day) if last_day else ranking


def _most_viewed(day: date, limit: int) -> dict[int, int]:
    with suppress(RedisError), redis().pipeline() as pipe:
        pipe.zscore(RANKING.name(day), BUILT)
        pipe.zrevrange(RANKING.name(day), 0, limit - 1, withscores=True)
        started, best = pipe.execute()
        if started is not None:
            return {int(book): int(views) for book, views in best if book}
    saved = DailyViews.objects.filter(day=day).order_by("-views", "-book_id")
    return dict(saved.values_list("book_id", "views")[:limit])


def period_ranking(day: date, period: Period, among: Mask, rows: slice) -> Ranking:
    """Ranks the books in `among`, a search's result, over the period that ends on `day`."""
    first = day - period.length + DAY
    views = _views_between(first, day, among)
    views_before = _views_between(first - period.length, first - DAY, among)
    viewed = np.flatnonzero(views)[::-1]
    best = viewed[np.argsort(-views[viewed], kind="stable")]
    ascending, ascending_before = views[best][::-1].copy(), np.sort(views_before)
    places = []
    for book in Book.objects.in_order(best[rows].tolist()):
        now, before = int(views[book.pk]), int(views_before[book.pk])
        place_before = _place(before, ascending_before) if before else None
        places.append(Place(book, now, _place(now, ascending), place_before))
    return Ranking(day, places, period)


def latest_period_ranking(period: Period, among: Mask, rows: slice) -> Ranking:
    """Until one of these books is viewed today, "today" means the last day that one was."""
    today = timezone.localdate()
    ranking = period_ranking(today, period, among, rows)
    if ranking.places or period != Period.TODAY or _views_between(today, today, among).any():
        return ranking
    # If none was viewed within a month, this finds the last day on which any book was.
    earlier = DailyViews.objects.filter(day__lt=today)
    month = _views_between(today - Period.MONTH.length + DAY, today - DAY, among)
    if books := np.argsort(-month)[: min(np.count_nonzero(month), 500)].tolist():
        earlier = earlier.filter(book__in=books, day__gt=today - Period.MONTH.length)
    last_day = earlier.aggregate(day=Max("day"))["day"]
    return period_ranking(last_day, period, among, rows) if last_day else ranking


def _place(views: int, ascending: Totals) -> int:
    return len(ascending) - int(np.searchsorted(ascending, views, side="right")) + 1


def _views_between(first: date, last: date, among: Mask) -> Totals:
    today, size = timezone.localdate(), len(among)
    total = np.zeros(size, np.int64)
    if first < today:
        total += _saved_totals(first, min(last, today - DAY), size)
    if last >= today:
        # The best books are counted as of this moment, and the rest as of the last flush.
        views = _saved_totals(today, today, size)
        for book, live in leaders(MAX_PLACES):
            if book and int(book) < size:
                views[int(book)] = max(views[int(book)], int(live))
        total += views
    return total * among


def _saved_totals(first: date, last: date, size: int) -> Totals:
    packed = None
    with suppress(RedisError):
        packed = redis().get(TOTALS.name(f"{first}:{last}"))
    if packed:
        pairs = np.frombuffer(force_bytes(packed), "<u4").reshape(-1, 2).astype(np.int64)
    else:
        pairs = cache_totals(first, last)
    return np.bincount(pairs[:, 0], pairs[:, 1], size)[:size].astype(np.int64)


def cache_totals(first: date, last: date) -> NDArray[np.int64]:
    """Adds up these days in SQL, and returns rows of book id and views."""
    days = DailyViews.objects.filter(day__range=(first, last))
    rows = days.values_list("book_id").annotate(total=Sum("views")).order_by()
    pairs = np.array(list(rows), np.int64).reshape(-1, 2)
    if pairs[:, 1].sum() >= MIN_VIEWS_TO_CACHE:
        with suppress(RedisError):
            packed = pairs.astype("<u4").tobytes()
            redis().set(TOTALS.name(f"{first}:{last}"), packed, ex=TOTALS.seconds)
    return pairs
