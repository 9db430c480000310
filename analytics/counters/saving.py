"""Adds the counters in Redis to SQL, each exactly once."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import date

import numpy as np

from analytics.counters import buffer, packing
from analytics.counters.models import CountedPage, Kind, MissedSearch, SavedBatch, Tally
from analytics.counters.spans import ROLLED_UP, Span, first_day
from core.batches import batched
from core.db import atomic_write

MAX_SEARCHES_A_DAY = 1000

# Kind, day and hour; and kind, span, day and hour. See `Tally`.
Hour = tuple[str, date, int]
Period = tuple[str, str, date, int]


def flush() -> None:
    """Safe to repeat, to run twice at once, and to kill."""
    for _left_behind_then_waiting in range(2):
        if batch := buffer.take():
            _save(batch)
            buffer.release(batch)


@atomic_write
def _save(batch: buffer.Batch) -> None:
    # A second flush of this batch waits here for the first, and then finds the token.
    if not SavedBatch.objects.get_or_create(token=batch.token)[1]:
        return
    pages = page_ids({counter.subject for counter in batch.counts if counter.kind == Kind.PAGE})
    hours = defaultdict(list)
    searches: dict[date, dict[str, list[int]]] = defaultdict(dict)
    for (day, hour, kind, subject), (raw, unique) in batch.counts.items():
        if kind == buffer.SEARCH:
            so_far = searches[day].get(subject, [0, 0])
            searches[day][subject] = [so_far[0] + raw, so_far[1] + unique]
        else:
            pk = pages[subject] if kind == Kind.PAGE else int(subject)
            hours[kind, day, hour].append((pk, raw, unique))
    add_hours({hour: np.array(rows, np.int64) for hour, rows in hours.items()})
    for day, texts in searches.items():
        _add_searches(day, texts)


@atomic_write
def add_hours(hours: Mapping[Hour, packing.Counts]) -> None:
    """Adds to each hour, and to its day, week, month and year. Negative counts take away."""
    periods = defaultdict(list)
    for (kind, day, hour), counts in hours.items():
        for span in Span:
            start = first_day(span, day)
            periods[kind, span.value, start, hour if span == Span.HOUR else 0].append(counts)
    saved = _locked_tallies(periods)
    tallies = []
    for (kind, span_name, day, hour), parts in periods.items():
        new = Tally(kind=kind, span=span_name, day=day, hour=hour)
        tallies.append(tally := saved.get((kind, span_name, day, hour), new))
        _add(tally, np.concatenate(parts))
        if tally.pk and tally.raw:
            tally.save()
    Tally.objects.filter(pk__in=[t.pk for t in tallies if t.pk and not t.raw]).delete()
    Tally.objects.bulk_create([t for t in tallies if t.raw and not t.pk], batch_size=100)


def _locked_tallies(periods: Collection[Period]) -> dict[Period, Tally]:
    near = Tally.objects.filter(day__in={day for _kind, _span, day, _hour in periods})
    found = near.values_list("pk", "kind", "span", "day", "hour")
    ids = sorted(row[0] for row in found if row[1:] in periods)
    return {
        (tally.kind, tally.span, tally.day, tally.hour): tally
        for batch in batched(ids, 500)
        for tally in Tally.objects.filter(pk__in=batch).order_by("pk").select_for_update()
    }


def _add(tally: Tally, counts: packing.Counts) -> None:
    has_detail = tally.each is not None or not tally.raw
    tally.raw += int(counts[:, packing.RAW].sum())
    tally.unique += int(counts[:, packing.UNIQUE].sum())
    if tally.span in ROLLED_UP:
        tally.each = None  # Too large to write every minute; see `upkeep.roll_up`.
    elif has_detail:
        each = packing.added([packing.unpack(tally.each), counts])
        tally.each = packing.pack(each[each[:, packing.RAW] > 0])


def page_ids(paths: set[str]) -> dict[str, int]:
    ids: dict[str, int] = {}
    for batch in batched(sorted(paths), 500):
        rows = CountedPage.objects.filter(path__in=batch).values_list("path", "pk")
        ids.update(rows)
        if new := [CountedPage(path=path) for path in batch if path not in ids]:
            CountedPage.objects.bulk_create(new)
            ids.update(rows.all())
    return ids


def _add_searches(day: date, counts: Mapping[str, list[int]]) -> None:
    """A full day keeps the searches of the most people, so junk crowds out no real demand."""
    saved = {row.text: row for row in MissedSearch.objects.select_for_update().filter(day=day)}
    rows = {text: MissedSearch(day=day, text=text) for text in counts} | saved
    for text, (raw, unique) in counts.items():
        rows[text].raw += raw
        rows[text].unique += unique
    ranked = sorted(rows.values(), key=lambda row: (-row.unique, -row.raw, row.pk is None))
    kept, dropped = ranked[:MAX_SEARCHES_A_DAY], ranked[MAX_SEARCHES_A_DAY:]
    MissedSearch.objects.filter(pk__in=[row.pk for row in dropped if row.pk]).delete()
    changed = [row for row in kept if row.pk and row.text in counts]
    MissedSearch.objects.bulk_update(changed, ["raw", "unique"], batch_size=200)
    MissedSearch.objects.bulk_create([row for row in kept if not row.pk], batch_size=200)
