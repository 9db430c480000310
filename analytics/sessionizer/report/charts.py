"""Lays out the report's two charts: visits over time, and the flow of the commonest paths."""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import pairwise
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

MAX_STEPS = 4
# Horizontal sizes are percentages of the diagram's width. Vertical sizes are pixels.
WIDTH = 100
NODE_WIDTH = 0.7
LABEL_HEIGHT = 24
GAP = 6
TALLEST_NODE = 90
ALL_RIBBONS = 260

# A step's number, from zero, and its page.
Stop = tuple[int, str]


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


def timeline_chart(
    minutes: NDArray[np.int64], visits: NDArray[np.int64], zone: ZoneInfo
) -> Timeline | None:
    """Bars of visits over time, from ascending `minutes` and the `visits` that began in each."""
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


@dataclass
class Node:
    page: str
    step: int
    count: int
    x: float
    y: float
    height: float


@dataclass
class Ribbon:
    source: str
    target: str
    count: int
    outline: str


@dataclass
class Flow:
    steps: int
    height: float
    nodes: list[Node]
    ribbons: list[Ribbon]


def flow_diagram(paths: list[tuple[str, int]]) -> Flow | None:
    """A flow diagram of counted paths: a column per step, and ribbons as thick as their counts."""
    if not paths:
        return None
    through: Counter[Stop] = Counter()
    clicks: Counter[tuple[Stop, Stop]] = Counter()
    for path, count in paths:
        stops = list(enumerate(path.split("|")[:MAX_STEPS]))
        through.update(dict.fromkeys(stops, count))
        clicks.update(dict.fromkeys(pairwise(stops), count))
    steps = 1 + max(step for step, _ in through)
    scale = min(TALLEST_NODE / max(through.values()), ALL_RIBBONS / sum(n for _, n in paths))

    nodes: dict[Stop, Node] = {}
    for step in range(steps):
        y = 0.0
        for stop in _column(step, through, clicks, nodes):
            height = through[stop] * scale
            y += LABEL_HEIGHT
            nodes[stop] = Node(stop[1], step, through[stop], step * WIDTH / steps, y, height)
            y += height + GAP
    bottom = max(node.y + node.height for node in nodes.values()) + GAP
    return Flow(steps, bottom, list(nodes.values()), _ribbons(clicks, nodes, scale))


def _column(
    step: int, through: Counter[Stop], clicks: Counter[tuple[Stop, Stop]], placed: dict[Stop, Node]
) -> list[Stop]:
    """A step's pages from the top, each near those that lead to it, so few ribbons cross."""

    def order(stop: Stop) -> tuple[float, int, str]:
        pull = sum(placed[source].y * n for (source, target), n in clicks.items() if target == stop)
        return round(pull / through[stop], 3), -through[stop], stop[1]

    return sorted((stop for stop in through if stop[0] == step), key=order)


def _ribbons(
    clicks: Counter[tuple[Stop, Stop]], nodes: dict[Stop, Node], scale: float
) -> list[Ribbon]:
    leaving = {stop: node.y for stop, node in nodes.items()}
    arriving = dict(leaving)
    ribbons = []
    for source, target in sorted(clicks, key=lambda ends: [nodes[end].y for end in ends]):
        count = clicks[source, target]
        x0, x1 = nodes[source].x + NODE_WIDTH, nodes[target].x
        y0, y1 = leaving[source], arriving[target]
        leaving[source] += count * scale
        arriving[target] += count * scale
        thickness = max(count * scale, 1)
        bend = x0 + 0.7 * (x1 - x0)  # Late, so that a ribbon runs level under its page's name.
        outline = (
            f"M{x0:.1f} {y0:.1f}C{bend:.1f} {y0:.1f} {bend:.1f} {y1:.1f} {x1:.1f} {y1:.1f}"
            f"v{thickness:.1f}C{bend:.1f} {y1 + thickness:.1f} {bend:.1f} {y0 + thickness:.1f} "
            f"{x0:.1f} {y0 + thickness:.1f}Z"
        )
        ribbons.append(Ribbon(source[1], target[1], count, outline))
    return ribbons
