"""Turns the sessionizer's visits into each day's tables, and stores them."""

import shutil
import uuid
from collections.abc import Collection, Iterable, Iterator
from datetime import date
from pathlib import Path

import polars as pl

from analytics.logs.files import group_by_day
from analytics.sessionizer.reducer import BACK_MARK, CUT_SHORT_MARK
from analytics.visits.models import Day, Site, Source
from analytics.visits.plan import DAY, BuildPlan, start_of
from analytics.visits.snapshot import EVENTS_FILE, RESULT_FOLDER
from analytics.visits.summaries import summarise
from analytics.visits.tables import ACTIONS, INSTANT, ORIGIN, STEPS, VISITS, DayTables
from core.db import atomic_write

# A form may be sent long after the last page was opened, but not this long.
ACTION_SECONDS = 3 * 3600


def publish_result(site: Site, plan: BuildPlan, folder: Path) -> None:
    """Stores the visits that the sessionizer left in a build's folder, and deletes the folder."""
    written, overhangs = [], {}
    files, found = group_by_day(plan.files), folder / RESULT_FOLDER / "visits.parquet"
    if found.exists() and pl.scan_parquet(found, glob=False).select(pl.len()).collect().item():
        for day, tables in _split_into_days(plan, folder, found):
            is_simulated = any(file.is_simulated for file in files.get(day, ()))
            written.append(write_day(site, day, tables, is_simulated=is_simulated))
            ends = tables.visits.select("visitor", pl.col("end").dt.epoch("s"))
            overhangs[day] = dict(ends.filter(pl.col("end") >= start_of(day + DAY)).rows())
    _record_build(site, plan, written, plan.sources(site, overhangs))
    shutil.rmtree(folder, ignore_errors=True)


@atomic_write
def _record_build(site: Site, plan: BuildPlan, written: list[Day], sources: list[Source]) -> None:
    earlier = site.sources.filter(day__range=(plan.first, plan.last))
    publish_days(site, written, emptied=list(earlier.values_list("day", flat=True)))
    earlier.delete()
    Source.objects.bulk_create(sources, batch_size=200)


def write_day(site: Site, day: date, tables: DayTables, *, is_simulated: bool = False) -> Day:
    """Writes the day's files, which no report sees until the day is given to `publish_days`."""
    written = Day(
        site=site,
        day=day,
        version=uuid.uuid4().hex,
        visits=tables.visits.height,
        hits=int(tables.visits["hits"].sum()),
        is_simulated=is_simulated,
    )
    written.folder.mkdir(parents=True)
    write_tables(site, day, tables, written.folder)
    return written


def write_tables(site: Site, day: date, tables: DayTables, folder: Path) -> None:
    for name, table in {**vars(tables), **summarise(site, day, tables)}.items():
        table.write_parquet(folder / f"{name}.parquet")


@atomic_write
def publish_days(site: Site, written: Collection[Day], emptied: Iterable[date] = ()) -> None:
    """Replaces the days all at once, since a rebuild may move hits from one day to the next."""
    site.days.filter(day__in=[*(day.day for day in written), *emptied]).delete()
    Day.objects.bulk_create(written)


def _split_into_days(
    plan: BuildPlan, folder: Path, found: Path
) -> Iterator[tuple[date, DayTables]]:
    events = pl.read_parquet(folder / EVENTS_FILE, glob=False)
    visits = _visits_table(pl.read_parquet(found, glob=False), events, plan.zone)
    actions = _actions_table(visits, events)
    for (day,), days_visits in visits.filter(pl.col("day") <= plan.last).group_by("day"):
        yield (
            day,
            DayTables(
                days_visits.select(VISITS.names()).cast(VISITS),
                _steps_table(days_visits),
                actions.filter(day=day).select(ACTIONS.names()).cast(ACTIONS),
            ),
        )


def _visits_table(found: pl.DataFrame, events: pl.DataFrame, zone: str) -> pl.DataFrame:
    """`began` and `ended` look no further than the day, so they do not depend on the plan."""
    countries = events.drop_nulls("country").select("visitor", "second", "country").sort("second")
    is_first = pl.col("visit") == pl.col("visit").min().over("visitor", "day")
    return (
        found.with_columns(
            day=pl.col("start").dt.convert_time_zone(zone).dt.date(),
            second=pl.col("start").dt.epoch("s"),
        )
        .drop("country")  # That of a masked address.
        .sort("start", "visitor", "visit")
        .join_asof(countries, on="second", by="visitor", check_sortedness=False)
        .with_columns(
            pl.col("referrer", *ORIGIN).fill_null(""),
            backs=pl.col("trail").str.count_matches(f"|{BACK_MARK}", literal=True),
            began=pl.when(is_first).then(pl.lit("first_hit")).otherwise("reason"),
            ended=pl.col("reason").shift(-1).over("visitor", "day").fill_null("last_hit"),
            visit=pl.int_range(1, pl.len() + 1).over("day"),
        )
    )


def _steps_table(visits: pl.DataFrame) -> pl.DataFrame:
    arrivals = (
        visits.select("visit", time="arrivals", is_jump="jumps")
        .explode("time", "is_jump")
        .with_columns(arrival=pl.int_range(1, pl.len() + 1).over("visit"), is_back=False)
    )
    is_back = pl.col("page").str.starts_with(BACK_MARK)
    return (
        visits.select("visit", page=pl.col("trail").str.split("|"))
        .explode("page")
        .filter(pl.col("page") != CUT_SHORT_MARK)
        .with_columns(
            page=pl.col("page").str.strip_prefix(BACK_MARK),
            step=pl.int_range(1, pl.len() + 1).over("visit"),
            arrival=(~is_back).cast(pl.Int64).cum_sum().over("visit"),
            is_back=is_back,
        )
        .join(arrivals, ["visit", "arrival", "is_back"], "left", maintain_order="left")
        .with_columns(pl.col("is_jump").fill_null(False))
        .select(STEPS.names())
        .cast(STEPS)
    )


def _actions_table(visits: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    """An action belongs to its visitor's latest visit."""
    return (
        events.drop_nulls("action")
        .sort("second", maintain_order=True)
        .join_asof(
            visits.select("visitor", "second", "end", "day", "visit"),
            on="second",
            by="visitor",
            check_sortedness=False,
        )
        .filter(pl.col("second") <= pl.col("end").dt.epoch("s") + ACTION_SECONDS)
        .with_columns(time=(pl.col("second") * 1_000_000).cast(INSTANT))
        .sort("visit", "time", maintain_order=True)
    )
