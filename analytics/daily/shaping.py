"""The sessionizer's visits, as each day's tables."""

from collections.abc import Iterator
from datetime import date
from pathlib import Path

import polars as pl

from analytics.daily.planning import Span
from analytics.daily.snapshot import MARKS_FILE
from analytics.sessionizer.reducer import BACK_MARK, CUT_SHORT_MARK
from analytics.traffic.tables import ACTIONS, INSTANT, STEPS, VISITS, DayTables

# A form may be sent long after the last page was opened, but not this long.
ACTION_SECONDS = 3 * 3600


def day_tables(span: Span, folder: Path, found: Path) -> Iterator[tuple[date, DayTables]]:
    marks = pl.read_parquet(folder / MARKS_FILE, glob=False)
    visits = _described(pl.read_parquet(found, glob=False), marks, span.zone)
    actions = _actions(visits, marks)
    for (day,), of_day in visits.filter(pl.col("day") <= span.last).group_by("day"):
        yield (
            day,
            DayTables(
                of_day.select(VISITS.names()).cast(VISITS),
                _steps(of_day),
                actions.filter(day=day).select(ACTIONS.names()).cast(ACTIONS),
            ),
        )


def _described(found: pl.DataFrame, marks: pl.DataFrame, zone: str) -> pl.DataFrame:
    """Reasons look no further than the day, so they do not depend on which days were read."""
    referrers = (
        marks.drop_nulls("referrer")
        .unique(["visitor", "second"], keep="first", maintain_order=True)
        .select("visitor", "second", "referrer")
    )
    is_first = pl.col("visit") == pl.col("visit").min().over("visitor", "day")
    return (
        found.with_columns(
            day=pl.col("start").dt.convert_time_zone(zone).dt.date(),
            second=pl.col("start").dt.epoch("s"),
        )
        .join(referrers, ["visitor", "second"], "left")
        .sort("start", "visitor", "visit")
        .with_columns(
            pl.col("referrer").fill_null(""),
            backs=pl.col("trail").str.count_matches(f"|{BACK_MARK}", literal=True),
            began=pl.when(is_first).then(pl.lit("first_hit")).otherwise("reason"),
            ended=pl.col("reason").shift(-1).over("visitor", "day").fill_null("last_hit"),
            visit=pl.int_range(1, pl.len() + 1).over("day"),
        )
    )


def _steps(visits: pl.DataFrame) -> pl.DataFrame:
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


def _actions(visits: pl.DataFrame, marks: pl.DataFrame) -> pl.DataFrame:
    """Each in the visitor's latest visit."""
    return (
        marks.drop_nulls("action")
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
