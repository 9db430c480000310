"""Lays paths out as a flow diagram: a column for each step, and ribbons as thick as their use."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from analytics.sessionizer.report.counting import Ranking

MAX_STEPS = 4
# Across, in hundredths of the diagram; down, in pixels.
WIDTH = 100
NODE_WIDTH = 0.7
LABEL_HEIGHT = 24
GAP = 6
TALLEST_NODE = 90
ALL_RIBBONS = 260

# A step's number, from nought, and its page.
Stop = tuple[int, str]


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


def lay_out(paths: Ranking) -> Flow | None:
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
    """From the top. Each page sits near those that lead to it, so that few ribbons cross."""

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
