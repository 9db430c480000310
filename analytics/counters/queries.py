"""Views, top books, top pages and missed searches over a range of days, both ends included.

`raw` is every view. `unique` counts a viewer once per book or page and day.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from itertools import islice
from typing import Generic, TypeVar

import numpy as np
from django.db.models import Max, Q, Sum
from django.utils import timezone

from analytics.counters import tallies
from analytics.counters.models import CountedPage, Kind, MissedSearch, Span, Tally
from core.batches import batched
from shop.catalogue.models import Book

Subject = TypeVar("Subject")
Start = TypeVar("Start", int, date)


@dataclass(frozen=True)
class Point:
    """`start` is a local time for an hour, and otherwise the period's first day."""

    start: date
    raw: int
    unique: int


@dataclass(frozen=True)
class Counted(Generic[Subject]):
    subject: Subject
    raw: int
    unique: int


@dataclass(frozen=True)
class Missed:
    text: str
    raw: int
    unique: int
    last_day: date


def views_over_time(
    first: date, last: date, by: str = Span.DAY, kind: str = Kind.PAGE, pk: int | None = None
) -> list[Point]:
    """A point for every period, empty ones too. Those at the ends hold only days in the range.

    With `pk`, it counts that Book or CountedPage alone, whose hours are kept for RAW_DAYS.
    """
    span = Span(by)
    stored = Span.HOUR if span == Span.HOUR else Span.DAY
    in_range = Tally.objects.filter(kind=kind, span=stored, day__range=(first, last))
    if pk is None:
        rows = list(in_range.values_list("day", "hour", "raw", "unique"))
    else:
        packed = in_range.values_list("day", "hour", "breakdown")
        rows = [(day, hour, *tallies.unpack_one(counts, pk)) for day, hour, counts in packed]
    if span == Span.HOUR:
        hours = _sums(_hours(first, last), [(hour, raw, unique) for _, hour, raw, unique in rows])
        zone = timezone.get_current_timezone()
        return [Point(datetime.fromtimestamp(hour, zone), *sums) for hour, sums in hours]
    starts = [span.first_day(day) for day in days_from(first, last)]
    periods = _sums(starts, [(span.first_day(day), raw, unique) for day, _, raw, unique in rows])
    return [Point(start, *sums) for start, sums in periods]


def top_books(first: date, last: date, limit: int = 20) -> list[Counted[Book]]:
    """Ranked by unique views. Unlisted books are included, and deleted ones are not."""

    def existing() -> Iterator[Counted[Book]]:
        for batch in batched(_best_first(Kind.BOOK, first, last), 500):
            books = Book.objects.defer("description").in_bulk([row[0] for row in batch])
            yield from (Counted(books[pk], raw, unique) for pk, raw, unique in batch if pk in books)

    return list(islice(existing(), limit))


def top_pages(first: date, last: date, limit: int = 20) -> list[Counted[str]]:
    best = list(islice(_best_first(Kind.PAGE, first, last), limit))
    pages = CountedPage.objects.in_bulk([row[0] for row in best])
    return [Counted(pages[pk].path, raw, unique) for pk, raw, unique in best]


def missed_searches(
    first: date, last: date, limit: int = 50, *, among: list[str] | None = None
) -> list[Missed]:
    """Searches that found nothing, those that most people made first."""
    found = (
        MissedSearch.objects.filter(Q() if among is None else Q(text__in=among))
        .filter(day__range=(first, last))
        .values_list("text")
        .annotate(searches=Sum("raw"), people=Sum("unique"), latest=Max("day"))
        .order_by("-people", "-searches", "text")
    )
    return [Missed(*row) for row in found[:limit]]


def days_from(first: date, last: date) -> list[date]:
    return [first + timedelta(days=later) for later in range((last - first).days + 1)]


def _sums(starts: list[Start], rows: list[tuple[Start, int, int]]) -> list[tuple[Start, list[int]]]:
    sums = defaultdict(lambda: [0, 0], {start: [0, 0] for start in starts})
    for start, raw, unique in rows:
        sums[start][0] += raw
        sums[start][1] += unique
    return sorted(sums.items())


def _hours(first: date, last: date) -> list[int]:
    zone = timezone.get_current_timezone()
    start, end = (
        int(datetime.combine(day, time(), zone).astimezone(UTC).timestamp())
        for day in (first, last + timedelta(days=1))
    )
    moments = range(start, end, 3600)
    return [tallies.hour_of(datetime.fromtimestamp(moment, zone)) for moment in moments]


def _best_first(kind: Kind, first: date, last: date) -> Iterator[list[int]]:
    pieces = Tally.objects.filter(pk__in=_covering(kind, first, last))
    counts = tallies.sum_by_id(map(tallies.unpack, pieces.values_list("breakdown", flat=True)))
    if kind == Kind.BOOK:  # A merged book's views count for the book that it went into.
        merged = dict(Book.objects.exclude(merged_into=None).values_list("pk", "merged_into"))
        rows = np.flatnonzero(np.isin(counts[:, tallies.ID], list(merged)))
        counts[rows, tallies.ID] = [merged[pk] for pk in counts[rows, tallies.ID].tolist()]
        counts = tallies.sum_by_id([counts]) if len(rows) else counts
    order = np.lexsort((-counts[:, tallies.RAW], -counts[:, tallies.UNIQUE]))
    return (row.tolist() for row in counts[order])


def _covering(kind: Kind, first: date, last: date) -> list[int]:
    """The ids of tallies that cover each day once: the longest roll-ups that fit, then days."""
    spans = [*tallies.ROLLED_UP, Span.DAY]
    usable = Q(kind=kind, span__in=spans, day__range=(first, last), breakdown__isnull=False)
    found = Tally.objects.filter(usable).values_list("span", "day", "pk")
    chosen, covered = [], set[date]()
    for span, day, pk in sorted(found, key=lambda row: spans.index(Span(row[0]))):
        days = days_from(day, Span(span).last_day(day))
        if days[-1] <= last and covered.isdisjoint(days):
            chosen.append(pk)
            covered.update(days)
    return chosen
