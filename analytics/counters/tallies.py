"""Hourly counts of books, pages and missed searches, and how they move from Redis to SQL.

count.lua adds to one Redis hash, and gives a new hash a random token. A flush renames the hash,
adds its counts and its token to SQL in one transaction, and only then deletes it. So a flush can be
killed, repeated or run twice at once, and each count is still added exactly once.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import date, datetime, timedelta
from typing import NamedTuple

import numpy as np
from django.conf import settings
from django.utils import timezone
from numpy.typing import NDArray

from analytics.counters.models import CountedPage, Kind, MissedSearch, SavedBatch, Span, Tally
from core.batches import batched
from core.db import atomic_write
from core.redis.client import redis, script
from core.redis.keys import Buffered

# A hash of hourly counters, named "raw|unique DAY HOUR KIND SUBJECT". The field "" holds the token.
WAITING = Buffered("analytics:counts:waiting")
# The hash of counters that is being saved.
TAKEN = Buffered("analytics:counts:taken")
MAX_WAITING = 500_000
MAX_SEARCHES_A_DAY = 1000
# Longer than the age of any copy of Redis that might be restored with a saved batch still in it.
KEEP_TOKENS = timedelta(days=30)
ROLLED_UP = (Span.YEAR, Span.MONTH, Span.WEEK)

_TAKE = """
if redis.call('EXISTS', KEYS[1]) == 1 then redis.call('RENAMENX', KEYS[1], KEYS[2]) end
return redis.call('HGET', KEYS[2], '')
"""
_RELEASE = "if redis.call('HGET', KEYS[1], '') == ARGV[1] then redis.call('UNLINK', KEYS[1]) end"

# Rows of id, raw views and unique views, in id order.
Counts = NDArray[np.int64]
ID, RAW, UNIQUE = range(3)
Hour = tuple[str, date, int]  # Kind, day and hour.
Period = tuple[str, str, date, int]  # Kind, span, day and hour.


def hour_of(local: datetime) -> int:
    """The start of the hour in Unix time, which tells apart the hours that a clock repeats."""
    return int(local.replace(minute=0, second=0, microsecond=0).timestamp())


def pack(counts: Counts) -> bytes:
    """One period's counts for every book or page, as one value.

    As SQL rows, a year's top books among 100,000 would mean adding up over a million rows, which
    takes seconds. Packed, it means adding up a few dozen arrays.
    """
    return counts.astype("<u4").tobytes()


def unpack(packed: bytes | memoryview | None) -> Counts:
    return np.frombuffer(packed or b"", "<u4").reshape(-1, 3).astype(np.int64)


def unpack_one(packed: bytes | memoryview | None, pk: int) -> tuple[int, int]:
    """One id's raw and unique views."""
    rows = np.frombuffer(packed or b"", "<u4").reshape(-1, 3)
    found = rows[rows[:, ID] == pk]
    return int(found[:, RAW].sum()), int(found[:, UNIQUE].sum())


def sum_by_id(parts: Iterable[Counts]) -> Counts:
    rows = np.concatenate([unpack(None), *parts])
    ids = rows[:, ID]
    if ids.max(initial=0) >= 4 * len(ids):
        distinct, positions = np.unique(ids, return_inverse=True)
    else:  # Dense ids need no sort.
        is_present = np.bincount(ids) > 0
        distinct, positions = np.flatnonzero(is_present), (np.cumsum(is_present) - 1)[ids]
    sums = [np.bincount(positions, rows[:, column], len(distinct)) for column in (RAW, UNIQUE)]
    return np.column_stack([distinct, *sums]).astype(np.int64)


class Batch(NamedTuple):
    token: str
    # Raw and unique views, by day, hour, kind and subject.
    counts: dict[tuple[date, int, str, str], list[int]]


def flush() -> None:
    """Saves the batch that an earlier flush left behind, if any, and then what is waiting."""
    for _ in range(2):
        if batch := take_batch():
            _save_batch(batch)
            script(_RELEASE)(keys=[TAKEN.name()], args=[batch.token])


def take_batch() -> Batch | None:
    token = script(_TAKE)(keys=[WAITING.name(), TAKEN.name()])
    if token is None:
        return None
    fields = dict(redis().hscan_iter(TAKEN.name(), count=1000))
    if redis().hget(TAKEN.name(), "") != token:  # Another flush has finished it meanwhile.
        return None
    batch = Batch(token.decode(), defaultdict(lambda: [0, 0]))
    for field, count in fields.items():
        if field:
            measure, day, hour, kind, subject = field.decode().split(" ", 4)
            counter = date.fromisoformat(day), int(hour), kind, subject
            batch.counts[counter][measure == "unique"] = int(count)
    return batch


@atomic_write
def _save_batch(batch: Batch) -> None:
    # A second flush of this batch waits here for the first, and then finds the token.
    if not SavedBatch.objects.get_or_create(token=batch.token)[1]:
        return
    pages = page_ids({subject for *_, kind, subject in batch.counts if kind == Kind.PAGE})
    hours = defaultdict(list)
    searches: dict[date, dict[str, list[int]]] = defaultdict(dict)
    for (day, hour, kind, subject), (raw, unique) in batch.counts.items():
        if kind == "search":
            so_far = searches[day].get(subject, [0, 0])
            searches[day][subject] = [so_far[0] + raw, so_far[1] + unique]
        else:
            pk = pages[subject] if kind == Kind.PAGE else int(subject)
            hours[kind, day, hour].append((pk, raw, unique))
    add_hours({hour: np.array(rows, np.int64) for hour, rows in hours.items()})
    for day, texts in searches.items():
        _add_searches(day, texts)


@atomic_write
def add_hours(hours: Mapping[Hour, Counts]) -> None:
    """Adds to each hour, and to its day, week, month and year. Negative counts subtract."""
    periods = defaultdict(list)
    for (kind, day, hour), counts in hours.items():
        for span in Span:
            start = span.first_day(day)
            periods[kind, span.value, start, hour if span == Span.HOUR else 0].append(counts)
    saved = _lock_tallies(periods)
    tallies = []
    for (kind, span_name, day, hour), parts in periods.items():
        new = Tally(kind=kind, span=span_name, day=day, hour=hour)
        tallies.append(tally := saved.get((kind, span_name, day, hour), new))
        _add_to_tally(tally, np.concatenate(parts))
        if tally.pk and tally.raw:
            tally.save()
    Tally.objects.filter(pk__in=[t.pk for t in tallies if t.pk and not t.raw]).delete()
    Tally.objects.bulk_create([t for t in tallies if t.raw and not t.pk], batch_size=100)


def _lock_tallies(periods: Collection[Period]) -> dict[Period, Tally]:
    near = Tally.objects.filter(day__in={day for _kind, _span, day, _hour in periods})
    found = near.values_list("pk", "kind", "span", "day", "hour")
    ids = sorted(row[0] for row in found if row[1:] in periods)
    return {
        (tally.kind, tally.span, tally.day, tally.hour): tally
        for batch in batched(ids, 500)
        for tally in Tally.objects.filter(pk__in=batch).order_by("pk").select_for_update()
    }


def _add_to_tally(tally: Tally, counts: Counts) -> None:
    has_expired = tally.breakdown is None and tally.raw
    tally.raw += int(counts[:, RAW].sum())
    tally.unique += int(counts[:, UNIQUE].sum())
    if tally.span in ROLLED_UP:
        tally.breakdown = None  # It is too large to write every minute; see `roll_up`.
    elif not has_expired:
        breakdown = sum_by_id([unpack(tally.breakdown), counts])
        tally.breakdown = pack(breakdown[breakdown[:, RAW] > 0])


def page_ids(paths: set[str]) -> dict[str, int]:
    """The id of each path's CountedPage, which is created if need be."""
    ids: dict[str, int] = {}
    for batch in batched(sorted(paths), 500):
        rows = CountedPage.objects.filter(path__in=batch).values_list("path", "pk")
        ids.update(rows)
        if new := [CountedPage(path=path) for path in batch if path not in ids]:
            CountedPage.objects.bulk_create(new)
            ids.update(rows.all())
    return ids


def _add_searches(day: date, counts: Mapping[str, list[int]]) -> None:
    """A full day keeps the searches that most people made, so junk crowds out no real demand."""
    saved = {row.text: row for row in MissedSearch.objects.select_for_update().filter(day=day)}
    rows = {text: MissedSearch(day=day, text=text) for text in counts} | saved
    for text, (raw, unique) in counts.items():
        rows[text].raw += raw
        rows[text].unique += unique
    ranked = sorted(rows.values(), key=lambda row: (-row.unique, -row.raw, row.pk is None))
    top, dropped = ranked[:MAX_SEARCHES_A_DAY], ranked[MAX_SEARCHES_A_DAY:]
    MissedSearch.objects.filter(pk__in=[row.pk for row in dropped if row.pk]).delete()
    changed = [row for row in top if row.pk and row.text in counts]
    MissedSearch.objects.bulk_update(changed, ["raw", "unique"], batch_size=200)
    MissedSearch.objects.bulk_create([row for row in top if not row.pk], batch_size=200)


def roll_up() -> None:
    """Writes the breakdown of every finished week, month and year that lacks one."""
    today = timezone.localdate()
    due = Tally.objects.filter(span__in=ROLLED_UP, breakdown__isnull=True)
    for pk, span, day in due.values_list("pk", "span", "day"):
        if Span(span).last_day(day) < today:
            _roll_up_tally(pk)


@atomic_write
def _roll_up_tally(pk: int) -> None:
    # A flush takes this lock too, so late counts are either read here or undo the roll-up.
    tally = Tally.objects.select_for_update().get(pk=pk)
    period = (tally.day, Span(tally.span).last_day(tally.day))
    days = Tally.objects.filter(kind=tally.kind, span=Span.DAY, day__range=period)
    counts = unpack(None)
    for month in days.dates("day", "month"):  # A year's days at once would fill the memory.
        packed = days.filter(day__month=month.month).values_list("breakdown", flat=True)
        counts = sum_by_id([counts, *map(unpack, packed)])
    tally.breakdown = pack(counts)
    tally.save(update_fields=["breakdown"])


def expire() -> None:
    """Deletes searches and hourly breakdowns after RAW_DAYS, and old batch tokens."""
    oldest = timezone.localdate() - timedelta(days=settings.RAW_DAYS)
    MissedSearch.objects.filter(day__lt=oldest).delete()
    old_hours = Tally.objects.filter(span=Span.HOUR, day__lt=oldest, breakdown__isnull=False)
    old_hours.update(breakdown=None)
    SavedBatch.objects.filter(saved_at__lt=timezone.now() - KEEP_TOKENS).delete()
