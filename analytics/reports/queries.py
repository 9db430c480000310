"""Adds up the stored summaries of the selected days."""

from collections.abc import Iterable
from typing import Any

import polars as pl

from analytics.reports.selection import Selection
from analytics.visits import summaries
from analytics.visits.models import Day
from analytics.visits.summaries import STAGES
from analytics.visits.tables import VISITS

MEASURES = ("visits", "hits", "backs", "bounces", "seconds", *STAGES)
# Up to this many visits, their visitors are counted one by one.
EXACT_VISITS = 200_000


def files_of(days: Iterable[Day], table: str) -> dict[str, Day]:
    files = {day.file(table): day for day in days}
    return {str(file): day for file, day in files.items() if file.exists()}


def scan(days: Iterable[Day], table: str) -> pl.LazyFrame | None:
    """One scan of many files, which is several times as fast as a scan of each."""
    files = list(files_of(days, table))
    # Older days have fewer columns of the visits.
    schema = VISITS if table == "visits" else None
    options: dict[str, Any] = {"glob": False, "hive_partitioning": False, "schema": schema}
    return pl.scan_parquet(files, missing_columns="insert", **options) if files else None


def hourly_totals(selection: Selection) -> pl.DataFrame:
    """The MEASURES by `time`: the hour on the shop's clock in which the visits began."""
    found = scan(selection.days, "hours")
    if found is None:
        return pl.DataFrame(schema={"time": pl.Datetime("us"), **dict.fromkeys(MEASURES, pl.Int64)})
    time = pl.col("day").cast(pl.Datetime("us")) + pl.duration(hours="hour")
    return found.select(time.alias("time"), *MEASURES).collect()


def grand_totals(by_hour: pl.DataFrame) -> dict[str, int]:
    return by_hour.select(MEASURES).sum().row(0, named=True)


def ranked_with_before(selection: Selection, table: str, by: str, *others: str) -> pl.DataFrame:
    """A summary table added up by name, greatest first, with `before` for the period before.

    A null name stands for those that were too rare on their day to be stored.
    """
    before = _sums(selection.before, table, by).rename({by: "before"})
    both = _sums(selection, table, by, *others).join(
        before, on="name", how="full", nulls_equal=True, coalesce=True
    )
    both = both.with_columns(pl.exclude("name").fill_null(0))
    return both.sort(pl.col("name").is_null(), -pl.col(by), -pl.col("before"), "name").collect()


def _sums(selection: Selection, table: str, *columns: str) -> pl.LazyFrame:
    found = scan(selection.days, table)
    if found is None:
        return pl.LazyFrame(schema={"name": pl.String, **dict.fromkeys(columns, pl.Int64)})
    return found.group_by("name").agg(pl.col(columns).sum())


def count_visitors(selection: Selection) -> tuple[int, bool]:
    """The number of distinct visitors, and whether it is exact or an estimate."""
    days = selection.days
    if all(day.has_visits for day in days) and sum(day.visits for day in days) <= EXACT_VISITS:
        visits = scan(days, "visits")
        return 0 if visits is None else visits.select(pl.n_unique("visitor")).collect().item(), True
    sketches = scan(days, "sketch")
    return 0 if sketches is None else summaries.estimate_visitors(
        sketches.collect()["ranks"]
    ), False
