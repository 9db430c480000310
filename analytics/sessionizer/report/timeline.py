"""Visits over time, in bars of a width that suits the span of the log."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple, TypedDict
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

MAX_BARS = 100

# Times here are minutes since 1970.
HOUR, DAY, WEEK, MONTH, YEAR = 60, 1440, 10_080, 43_830, 525_960
# Bars round outwards, and must stay within the years that `datetime` can hold.
_EARLIEST, _LATEST = (datetime(year, 1, 1, tzinfo=UTC).timestamp() // 60 for year in (1000, 9800))
_ENOUGH_TO_JUDGE = 20


class Timeline(TypedDict):
    unit: str
    bars: list[tuple[str, str, int]]  # Full label, axis label and visits.
    first: str
    last: str
    strays: int  # Visits too far from the rest to be drawn.


class Unit(NamedTuple):
    name: str
    minutes: int
    label: str = "{0.day} {0:%b %Y, %H:%M}"
    tick: str = "{0.day} {0:%b, %H:%M}"


_UNITS = (
    Unit("minute", 1, tick="{0:%H:%M}"),
    Unit("5 minutes", 5, tick="{0:%H:%M}"),
    Unit("15 minutes", 15, tick="{0:%H:%M}"),
    Unit("hour", HOUR),
    Unit("3 hours", 3 * HOUR),
    Unit("6 hours", 6 * HOUR),
    Unit("day", DAY, "{0:%a} {0.day} {0:%b %Y}", "{0.day} {0:%b}"),
    Unit("week", WEEK, "Week of {0.day} {0:%b %Y}", "{0.day} {0:%b %Y}"),
    Unit("month", MONTH, "{0:%B %Y}", "{0:%b %Y}"),
    Unit("year", YEAR, "{0:%Y}", "{0:%Y}"),
    Unit("century", 100 * YEAR, "From {0:%Y}", "{0:%Y}"),
)


def lay_out(
    minutes: NDArray[np.int64], visits: NDArray[np.int64], zone: ZoneInfo
) -> Timeline | None:
    """`minutes` ascend, and `visits` began in each. None if there is nothing to draw."""
    if not len(minutes):
        return None
    drawn = _near_the_rest(minutes, visits) & (minutes >= _EARLIEST) & (minutes < _LATEST)
    if not drawn.any():
        return None
    strays = int(visits[~drawn].sum())
    minutes, visits = minutes[drawn], visits[drawn]
    first, last = (datetime.fromtimestamp(int(minutes[end]) * 60, zone) for end in (0, -1))
    unit = next(unit for unit in _UNITS if minutes[-1] - minutes[0] < unit.minutes * MAX_BARS)

    starts = [_round_down(first, unit)]
    while (following := _next(starts[-1], unit)).timestamp() <= last.timestamp():
        starts.append(following)
    bar = np.searchsorted([start.timestamp() for start in starts[1:]], minutes * 60, side="right")
    heights = np.bincount(bar, visits, len(starts))
    return Timeline(
        unit=unit.name,
        bars=[
            (unit.label.format(start), unit.tick.format(start), int(height))
            for start, height in zip(starts, heights, strict=True)
        ],
        first=f"{first.day} {first:%B %Y, %H:%M}",
        last=f"{last.day} {last:%B %Y, %H:%M}",
        strays=strays,
    )


def _near_the_rest(minutes: NDArray[np.int64], visits: NDArray[np.int64]) -> NDArray[np.bool_]:
    """One wrong clock must not squeeze everything else into a single bar."""
    so_far = visits.cumsum()
    total = int(so_far[-1])
    ignored = max(1, total // 100) if total > 2 else 0
    low, high = minutes[np.searchsorted(so_far, [ignored + 1, total - ignored])]
    margin = max(3 * int(high - low), DAY if total >= _ENOUGH_TO_JUDGE else YEAR)
    return (minutes >= int(low) - margin) & (minutes <= int(high) + margin)


def _round_down(time: datetime, unit: Unit) -> datetime:
    if unit.minutes < DAY:
        hour, minute = divmod((time.hour * HOUR + time.minute) // unit.minutes * unit.minutes, HOUR)
        return time.replace(hour=hour, minute=minute, second=0)
    day = time.replace(hour=0, minute=0, second=0, fold=0)
    if unit.minutes < MONTH:
        return day - timedelta(days=day.weekday() if unit.minutes == WEEK else 0)
    return day.replace(day=1, month=day.month if unit.minutes == MONTH else 1)


def _next(start: datetime, unit: Unit) -> datetime:
    if unit.minutes <= HOUR:
        # By elapsed time, so that an hour which the clocks repeat gets bars of its own.
        return (start.astimezone(UTC) + timedelta(minutes=unit.minutes)).astimezone(start.tzinfo)
    if unit.minutes < MONTH:
        return start + timedelta(minutes=unit.minutes)
    years, month = divmod(start.month - 1 + unit.minutes // MONTH, 12)
    return start.replace(year=start.year + years, month=month + 1)
