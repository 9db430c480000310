"""A day narrowed to some of its visits. It has all of a day's tables, for any report to read."""

from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from analytics.visits.days import write_tables
from analytics.visits.models import FILTERED_FOLDER, Day
from analytics.visits.tables import ACTIONS, STEPS, VISITS, DayTables, scan
from core.text import digest

# Pairs of a column of the visits, or "opened" for any of their pages, and its value.
Filters = Sequence[tuple[str, str]]


def filtered_day(day: Day, filters: Filters) -> Day | None:
    """It is not saved, and its files are kept for a while. None if no visit is left."""
    if not day.has_visits or not day.file("visits").exists():
        return None
    narrowed = copy(day)
    narrowed.version += f"/{FILTERED_FOLDER}/{digest(repr(filters))[:32]}"
    if not narrowed.folder.exists():
        narrowed.folder.parent.mkdir(exist_ok=True)
        with TemporaryDirectory(dir=narrowed.folder.parent) as scratch:
            (folder := Path(scratch, "tables")).mkdir()
            if (tables := _narrowed(day, filters)).visits.height:
                write_tables(day.site, day.day, tables, folder)
            with suppress(OSError):  # Another request was quicker.
                folder.rename(narrowed.folder)
    if not narrowed.file("hours").exists():
        return None
    hours = pl.read_parquet(narrowed.file("hours"), glob=False)
    narrowed.visits, narrowed.hits = hours.select("visits", "hits").sum().row(0)
    return narrowed


def _narrowed(day: Day, filters: Filters) -> DayTables:
    schemas = {"visits": VISITS, "steps": STEPS, "actions": ACTIONS}
    visits, steps, actions = (scan([day], *table).drop("day") for table in schemas.items())
    for name, value in filters:
        if name == "opened":
            visits = visits.join(steps.filter(page=value), on="visit", how="semi")
        else:
            visits = visits.filter(pl.col(name) == value)
    # Visits are numbered from 1, without gaps.
    numbers = visits.select("visit").sort("visit").with_row_index("number", 1)
    return DayTables(
        *pl.collect_all(
            table.join(numbers, on="visit", maintain_order="left")
            .with_columns(visit="number")
            .drop("number")
            for table in (visits.sort("visit"), steps, actions)
        )
    )
