"""What the report says about each table, counted from the reducers' pieces."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypedDict

import numpy as np
import polars as pl

from analytics.sessionizer.report import timeline, zone
from analytics.sessionizer.report.counting import Counts, Ranking, commonest_texts
from analytics.sessionizer.workspace import Workspace, read_json, write_json

PAGES_LISTED = 10
PATHS_LISTED = 15
_MAX_REASONS = 50

# The least value of each band, and its label.
_PAGE_BANDS = {1: "1", 2: "2", 3: "3", 4: "4–5", 6: "6–10", 11: "11–20", 21: "21–50", 51: "Over 50"}
_SECOND_BANDS = {
    0: "Under 10 s",
    10: "10–30 s",
    30: "30–60 s",
    60: "1–3 min",
    180: "3–10 min",
    600: "10–30 min",
    1800: "30–60 min",
    3600: "An hour or more",
}


class Spread(TypedDict):
    bands: Ranking
    median: int
    total: int


class VisitFigures(TypedDict):
    timeline: timeline.Timeline | None
    pages: Spread
    seconds: Spread  # Of visits with more than one hit: a lone hit has no duration.
    entries: Ranking
    exits: Ranking
    reasons: Ranking
    going_back: int
    turns: int
    turned_from: Ranking
    returned_to: Ranking


class PathFigures(TypedDict):
    commonest: Ranking
    with_a_click: int


def count(workspace: Workspace, table: str) -> None:
    figures = {"visits": _visit_figures, "paths": _path_figures}[table](workspace)
    write_json(_file(workspace, table), figures)


def load(workspace: Workspace, table: str) -> Any:
    return read_json(_file(workspace, table))


def _file(workspace: Workspace, table: str) -> Path:
    return workspace.root / f"figures-{table}.json"


def _path_figures(workspace: Workspace) -> PathFigures:
    def paths_with_a_click() -> Iterator[pl.Series]:
        for piece in workspace.all_rows("paths"):
            paths = _read(piece, "path")["path"]
            yield paths.filter(paths.str.contains("|", literal=True))

    commonest, total = commonest_texts(paths_with_a_click, PATHS_LISTED)
    return PathFigures(commonest=commonest, with_a_click=total)


def _visit_figures(workspace: Workspace) -> VisitFigures:
    minutes, pages, seconds = (Counts(pl.Int64) for _ in range(3))
    entries, exits, reasons, turned_from, returned_to = (Counts(pl.String) for _ in range(5))
    going_back = turns = 0
    for piece in workspace.all_rows("visits"):
        visits = _read(piece, "start", "end", "hits", "entry", "exit", "reason", "trail")
        start, end = visits["start"].dt.epoch("us"), visits["end"].dt.epoch("us")
        minutes.add(start // 60_000_000)
        pages.add(visits["hits"])
        seconds.add((end - start).filter(visits["hits"] > 1) // 1_000_000)
        entries.add(visits["entry"])
        exits.add(visits["exit"])
        reasons.add(visits["reason"])

        trails = visits["trail"].filter(visits["trail"].str.contains("|<", literal=True))
        left, resumed = _turns(trails)
        turned_from.add(left)
        returned_to.add(resumed)
        going_back += len(trails)
        turns += len(left)
    return VisitFigures(
        timeline=timeline.lay_out(*minutes.in_order(), zone.of_run(workspace)),
        pages=_spread(pages, _PAGE_BANDS),
        seconds=_spread(seconds, _SECOND_BANDS),
        entries=entries.commonest(PAGES_LISTED),
        exits=exits.commonest(PAGES_LISTED),
        reasons=reasons.commonest(_MAX_REASONS),
        going_back=going_back,
        turns=turns,
        turned_from=turned_from.commonest(PAGES_LISTED),
        returned_to=returned_to.commonest(PAGES_LISTED),
    )


def _turns(trails: pl.Series) -> tuple[pl.Series, pl.Series]:
    """For each run of Back steps, the page it left and the page where it ended."""
    steps = trails.str.split("|").explode()
    is_back = steps.str.starts_with("<")
    # No trail begins with a step back, so runs cannot cross from one trail into the next.
    next_is_back = is_back.shift(-1, fill_value=False)
    left, resumed = steps.filter(~is_back & next_is_back), steps.filter(is_back & ~next_is_back)
    return left, resumed.str.strip_prefix("<")


def _spread(counts: Counts, bands: dict[int, str]) -> Spread:
    values, times = counts.in_order()
    below = np.append(0, times.cumsum())
    total = int(below[-1])
    in_band = np.diff(below[np.searchsorted(values, list(bands))], append=total)
    median = int(values[np.searchsorted(below[1:], total / 2)]) if total else 0
    labelled = list(zip(bands.values(), in_band.tolist(), strict=True))
    while labelled and not labelled[-1][1]:
        labelled.pop()
    return Spread(bands=labelled, median=median, total=total)


def _read(piece: Path, *columns: str) -> pl.DataFrame:
    return pl.scan_ipc(piece, glob=False).select(columns).collect(engine="in-memory")
