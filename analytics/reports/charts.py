"""Plotly figures as plain dicts. charts.js gives each trace the colour that its `meta` names."""

from collections.abc import Sequence
from datetime import datetime
from html import escape

from django.utils.translation import gettext as _

from analytics.reports.report import Chart

MAIN, SECOND, BEFORE = "main", "second", "before"
Series = tuple[str, str, Sequence[float]]  # Its name, its colour and its figures.


def label(text: str) -> str:
    """Escapes a label, since Plotly reads HTML tags and entities in it."""
    return escape(text, quote=False)


def visits_and_before(visits: Sequence[int], before: Sequence[int]) -> list[Series]:
    return [(_("Visits"), MAIN, visits), (_("Period before"), BEFORE, before)]


def lines(times: Sequence[datetime], series: Sequence[Series]) -> Chart:
    x = [time.isoformat() for time in times]
    mode = "lines" if len(x) > 12 else "lines+markers"
    traces = [
        {"type": "scatter", "mode": mode, "name": label(name), "meta": colour, "x": x, "y": y}
        for name, colour, y in _without_empty_past(series)
    ]
    layout = {"xaxis": {"type": "date"}, "yaxis": _counting_axis(series)}
    return {"data": traces, "layout": {"hovermode": "x unified", **layout}}


def bars(names: Sequence[str], series: Sequence[Series], *, horizontal: bool = False) -> Chart:
    along, across = "yx" if horizontal else "xy"
    traces = [
        {
            "type": "bar",
            "name": label(name),
            "meta": colour,
            "orientation": "h" if horizontal else "v",
        }
        | {along: list(map(label, names)), across: figures}
        for name, colour, figures in _without_empty_past(series)
    ]
    axis = {"type": "category", "showgrid": False, "autorange": "reversed" if horizontal else True}
    if len(names) > 12 and not horizontal:
        axis |= {"nticks": 6}
    layout = {f"{along}axis": axis, f"{across}axis": _counting_axis(series)}
    gap = 0.2 if horizontal else max(0.2, 1 - len(names) / 5)  # A lone bar would fill the chart.
    return {"data": traces, "layout": {"hovermode": f"{along} unified", "bargap": gap, **layout}}


def _without_empty_past(series: Sequence[Series]) -> list[Series]:
    return [(name, colour, y) for name, colour, y in series if colour != BEFORE or any(y)]


def _counting_axis(series: Sequence[Series]) -> dict[str, object]:
    """With small counts, Plotly would otherwise put ticks at half a visit."""
    most = max((figure for *_named, figures in series for figure in figures), default=0)
    return {"showgrid": True, **({"dtick": 1} if most < 8 else {})}


def heat_map(columns: Sequence[str], rows: Sequence[str], grid: Sequence[Sequence[int]]) -> Chart:
    trace = {"type": "heatmap", "x": columns, "y": rows, "z": grid, "xgap": 2, "ygap": 2, "zmin": 0}
    trace |= {"showscale": False, "hovertemplate": "%{y} %{x}: %{z:,}<extra></extra>"}
    axis = {"type": "category", "showgrid": False}
    layout = {"xaxis": {**axis, "dtick": 4}, "yaxis": {**axis, "autorange": "reversed"}}
    return {"data": [trace], "layout": layout}


def flow(names: Sequence[str], links: Sequence[tuple[int, int, int]], ends: Sequence[int]) -> Chart:
    """A Sankey diagram. A link is two indexes into `names` and a width. `ends` are grey."""
    link = dict(zip(("source", "target", "value"), zip(*links, strict=True), strict=True))
    node = {"label": list(map(label, names)), "pad": 14, "thickness": 12, "align": "left"}
    trace = {"type": "sankey", "node": node, "link": link, "valueformat": ",d", "meta": ends}
    return {"data": [trace], "layout": {}}
