"""Rankings for today, the week and the month, by tag, with movement."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

import numpy as np
from django.db import models
from django.db.models import Max
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from redis import RedisError

from analytics import view_totals
from analytics.counting import RANKING
from analytics.models import DailyViews
from analytics.ranking import MAX_PLACES
from analytics.view_totals import Totals, resized
from core.redis.client import redis
from shop.models import Book
from shop.search.postings import Mask

DAY = timedelta(days=1)


class Period(models.TextChoices):
    """A week and a month end today, so that they do not start empty on a Monday or a first."""

    TODAY = "today", _("Today")
    WEEK = "week", _("Week")
    MONTH = "month", _("Month")

    @property
    def length(self) -> timedelta:
        return {"today": 1, "week": 7, "month": 30}[self.value] * DAY


@dataclass(frozen=True)
class Standing:
    book: Book
    views: int
    # Books with equal views share a place. None for a book without views in the period before.
    place: int
    place_before: int | None

    @property
    def movement(self) -> int | None:
        """Places gained."""
        return None if self.place_before is None else self.place_before - self.place

    @property
    def distance(self) -> int:
        return abs(self.movement or 0)


@dataclass(frozen=True)
class Standings:
    period: Period
    first: date
    day: date
    places: list[Standing]

    @property
    def is_today(self) -> bool:
        return self.day == timezone.localdate()

    @property
    def has_movement(self) -> bool:
        return any(place.place_before for place in self.places)


def ending(day: date, period: Period, among: Mask, rows: slice) -> Standings:
    """`among` is the books to rank, as a search gives them."""
    first = day - period.length + DAY
    views = _views(first, day, among)
    before = np.sort(views_before := _views(first - period.length, first - DAY, among))
    viewed = np.flatnonzero(views)[::-1]
    best = viewed[np.argsort(-views[viewed], kind="stable")]
    ascending = views[best][::-1].copy()

    def standing(book: Book) -> Standing:
        now, then = int(views[book.pk]), int(views_before[book.pk])
        return Standing(book, now, _place(now, ascending), _place(then, before) if then else None)

    books = Book.objects.in_order(best[rows].tolist())
    return Standings(period, first, day, list(map(standing, books)))


def latest(period: Period, among: Mask, rows: slice) -> Standings:
    """Until the first view of these books today, the last day with any stands in."""
    today = timezone.localdate()
    found = ending(today, period, among, rows)
    if found.places or period != Period.TODAY or _views(today, today, among).any():
        return found
    last = _last_day_viewed(among, before=today)
    return ending(last, period, among, rows) if last else found


def refresh_today() -> None:
    today = timezone.localdate()
    view_totals.refresh(today, today)


def refresh_finished_days() -> None:
    """So that no visitor waits for a month to be added up."""
    today = timezone.localdate()
    for period in Period:
        first = today - period.length + DAY
        view_totals.refresh(first, today - DAY)
        view_totals.refresh(first - period.length, first - DAY)


def _last_day_viewed(among: Mask, before: date) -> date | None:
    """Within the month; failing that, the last day on which any book was viewed."""
    earlier = DailyViews.objects.filter(day__lt=before)
    month = _views(before - Period.MONTH.length + DAY, before - DAY, among)
    if books := np.argsort(-month)[: min(np.count_nonzero(month), 500)].tolist():
        earlier = earlier.filter(book__in=books, day__gt=before - Period.MONTH.length)
    last: date | None = earlier.aggregate(day=Max("day"))["day"]
    return last


def _place(views: int, ascending: Totals) -> int:
    return len(ascending) - int(np.searchsorted(ascending, views, side="right")) + 1


def _views(first: date, last: date, among: Mask) -> Totals:
    today = timezone.localdate()
    total = np.zeros(len(among), np.int64)
    if first < today:
        total += resized(view_totals.between(first, min(last, today - DAY)), len(among))
    if last >= today:
        total += _today(today, len(among))
    return total * among


def _today(today: date, size: int) -> Totals:
    """The best books as of this moment, and the rest as of the last flush."""
    views = resized(view_totals.between(today, today), size)
    with suppress(RedisError):
        best: Any = redis().zrevrange(RANKING.name(today), 0, MAX_PLACES, withscores=True)
        for book, live in best:
            if book and int(book) < size:
                views[int(book)] = max(views[int(book)], int(live))
    return views
