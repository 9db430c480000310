"""Figures over time, by an interval of an hour, day, week, month or year."""

from bisect import bisect_right
from collections.abc import Sequence
from datetime import datetime, time

import polars as pl
from django.http import HttpRequest
from django.utils import timezone
from django.utils.formats import date_format
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from analytics.reports import charts
from analytics.reports.cells import Formatted
from analytics.reports.report import Chart, Table
from analytics.reports.selection import Selection

INTERVALS = {
    "hour": _("Hour"),
    "day": _("Day"),
    "week": _("Week"),
    "month": _("Month"),
    "year": _("Year"),
}
_EVERY = {"hour": "1h", "day": "1d", "week": "1w", "month": "1mo", "year": "1y"}
_FORMATS = {"hour": "j M, H:i", "day": "D j M Y", "week": "j M Y", "month": "F Y", "year": "Y"}
# The longest range, in days, that a page shows by each interval. An export has no such limit.
_MAX_DAYS = {"hour": 31, "day": 750}
_DAILY_DAYS = 120
# Up to this many periods are drawn as bars: a line through them has no shape.
_MAX_BARS = 4


def _available(selection: Selection) -> list[str]:
    return [name for name in INTERVALS if selection.length <= _MAX_DAYS.get(name, selection.length)]


def chosen_interval(request: HttpRequest, selection: Selection, hourly_days: int) -> str:
    """Unless `?by=` says otherwise, a range of up to `hourly_days` goes by the hour."""
    days = selection.length
    usual = "hour" if days <= hourly_days else "day" if days <= _DAILY_DAYS else "week"
    possible = list(INTERVALS) if "export" in request.GET else _available(selection)
    return next(name for name in (request.GET.get("by"), usual, *possible) if name in possible)


def interval_choices(selection: Selection, interval: str) -> dict[str, object]:
    return {
        "interval": interval,
        "intervals": [(name, INTERVALS[name]) for name in _available(selection)],
    }


def sum_by_interval(
    selection: Selection, interval: str, rows: pl.DataFrame, sums: Sequence[str]
) -> pl.DataFrame:
    """Adds up rows by their `time`, with zeros where there are none."""
    first, last = (datetime.combine(day, time()) for day in (selection.first, selection.last))
    start = pl.col("time").dt.truncate(_EVERY[interval])
    hours = pl.datetime_range(first, last.replace(hour=23), "1h", eager=True).to_frame("time")
    totals = rows.group_by(start).agg(pl.col(sums).sum())
    return (
        hours.select(start.unique()).join(totals, on="time", how="left").fill_null(0).sort("time")
    )


def shift_forward(selection: Selection, earlier: pl.DataFrame) -> pl.DataFrame:
    """Moves the times of the period before into this one, so that a chart can show both."""
    return earlier.with_columns(pl.col("time") + pl.duration(days=selection.length))


def chart(starts: Sequence[datetime], interval: str, series: Sequence[charts.Series]) -> Chart:
    if len(starts) <= _MAX_BARS:
        return charts.bars([interval_label(start, interval).text for start in starts], series)
    # What is still to come is left blank, since zeros would look like a collapse.
    begun = bisect_right(starts, timezone.localtime().replace(tzinfo=None))
    known = [
        (name, colour, figures if colour == charts.BEFORE else figures[:begun])
        for name, colour, figures in series
    ]
    return charts.lines(starts, known)


def interval_label(start: datetime, interval: str) -> Formatted:
    return Formatted(
        date_format(start, _FORMATS[interval]), start if interval == "hour" else start.date()
    )


def visits_over_time(
    selection: Selection, interval: str, now: pl.DataFrame, before: pl.DataFrame
) -> Table:
    line = sum_by_interval(selection, interval, now, ["visits", "hits"])
    earlier = sum_by_interval(selection, interval, shift_forward(selection, before), ["visits"])
    line = line.with_columns(before=earlier["visits"])
    series = charts.visits_and_before(line["visits"].to_list(), line["before"].to_list())
    return Table(
        "traffic",
        gettext("Visits over time"),
        [
            str(INTERVALS[interval]),
            gettext("Visits"),
            gettext("Page views"),
            gettext("Visits before"),
        ],
        lambda: ([interval_label(start, interval), *rest] for start, *rest in line.iter_rows()),
        chart=chart(line["time"].to_list(), interval, series),
        is_folded=True,
    )
