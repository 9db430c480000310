"""The visits that are mined: all of a period's, or slices of them spread evenly through it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from math import ceil
from random import Random

import polars as pl

from analytics.logs import files
from analytics.visits.models import Day, Site
from analytics.visits.tables import ACTIONS, STEPS, VISITS, kind_of

SLICES = 20
MAX_STEPS = 200  # Of one visit.
# A day, and the numbers of the visits taken from it.
Slice = tuple[Day, range]


@dataclass(frozen=True)
class Sample:
    """Visits and pages are numbered from 0, by their rows in `visits` and `pages`."""

    site: Site
    visits: pl.DataFrame  # day, number (within the day), visitor, orders
    pages: pl.DataFrame  # name, kind
    steps: pl.DataFrame  # visit, visitor, page, is_back, is_jump; in order
    drawn_from: int

    @property
    def is_whole(self) -> bool:
        return self.visits.height == self.drawn_from

    def name(self, page: int) -> str:
        return str(self.pages["name"][page])

    def day_and_number(self, visit: int) -> tuple[date, int]:
        return self.visits["day"][visit], self.visits["number"][visit]


def draw_sample(
    site: Site, days: Sequence[Day], hits: int, *, visitors: bool = True, orders: bool = True
) -> Sample:
    """Takes at most about `hits` hits, and the same ones each time.

    Opening files takes most of the time, so two tables are optional. Without `visitors`, each visit
    has a visitor of its own. Without `orders`, no visit has an order.
    """
    unexpired = [day for day in days if day.has_visits and day.file("steps").exists()]
    slices = list(_slices(unexpired, hits))
    steps, people, actions = pl.collect_all(
        [
            _read(slices, "steps", STEPS, "step", "page", "is_back", "is_jump"),
            _read(slices if visitors else [], "visits", VISITS, "visitor"),
            _read(slices if orders else [], "actions", ACTIONS, "action"),
        ]
    )
    placed = actions.filter(action=files.ORDERED).group_by("key").len("orders")
    visits = (
        steps.filter(step=1)
        .select("key", "day", number="visit")
        .join(people.select("key", pl.col("visitor").hash()), "key", "left", maintain_order="left")
        .join(placed, "key", "left", maintain_order="left")
        .with_columns(
            pl.col("visitor").fill_null(pl.col("key").hash()), pl.col("orders").fill_null(0)
        )
        .drop("key")
    )
    steps = steps.filter(pl.col("step") <= MAX_STEPS)
    names = steps["page"].unique().sort()
    visit = (steps["step"] == 1).cum_sum() - 1
    steps = steps.select(
        "is_back",
        "is_jump",
        visit=visit,
        visitor=visits["visitor"].gather(visit),
        page=pl.col("page").cast(pl.Enum(names)).to_physical().cast(pl.UInt32),
    )
    pages = names.to_frame("name").with_columns(kind=kind_of(site, pl.col("name")))
    return Sample(site, visits, pages, steps.rechunk(), sum(day.visits for day in unexpired))


def _slices(days: Sequence[Day], hits: int) -> Iterator[Slice]:
    """Neighbouring visits lie together on disk, so reading a slice skips the rest of its day."""
    all_hits, all_visits = sum(day.hits for day in days), sum(day.visits for day in days)
    if all_hits <= hits:
        yield from ((day, range(1, day.visits + 1)) for day in days)
        return
    count = min(SLICES, all_visits)
    length = ceil(all_visits * hits / all_hits / count)
    random = Random(0)  # Even spacing could fall on the same hour or weekday every time.
    wanted = []
    for part in range(count):
        first, stop = part * all_visits // count, (part + 1) * all_visits // count
        start = random.randint(first, max(first, stop - length))
        wanted.append((start, min(start + length, stop)))
    before = 0
    for day in days:
        for start, stop in wanted:
            if numbers := range(max(start - before, 0) + 1, min(stop - before, day.visits) + 1):
                yield day, numbers
        before += day.visits


def _read(slices: Sequence[Slice], table: str, schema: pl.Schema, *columns: str) -> pl.LazyFrame:
    """Adds a `key` that orders visits across days. Whole days share a scan, which is quicker."""
    scans = [pl.LazyFrame(schema={**schema, "day": pl.Date()})]
    whole = {}
    for day, numbers in slices:
        file = str(day.file(table))
        if len(numbers) == day.visits:
            whole[file] = day.day
        else:
            rows = pl.scan_parquet(file, glob=False, schema=schema, missing_columns="insert")
            rows = rows.filter(pl.col("visit").is_between(numbers.start, numbers.stop, "left"))
            scans.append(rows.with_columns(day=pl.lit(day.day)))
    if whole:
        rows = pl.scan_parquet(
            list(whole),
            glob=False,
            schema=schema,
            missing_columns="insert",
            include_file_paths="day",
        )
        scans.append(rows.with_columns(pl.col("day").replace_strict(whole, return_dtype=pl.Date)))
    key = pl.col("day").cast(pl.Int64) * 2**32 + pl.col("visit")
    found = pl.concat(scan.select("visit", "day", *columns, key=key) for scan in scans)
    return found.sort("key", maintain_order=True)
