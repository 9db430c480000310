"""Counts the report's figures from the reducers' files, with one file in memory at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypedDict

import numpy as np
import polars as pl
from numpy.typing import NDArray

from analytics.sessionizer import reducer
from analytics.sessionizer.report.charts import Timeline, timeline_chart
from analytics.sessionizer.workspace import Workspace, load_time_zone, write_json

Ranking = list[tuple[str, int]]

_ROWS_BEFORE_MERGING = 400_000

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
    timeline: Timeline | None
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


def save_figures(workspace: Workspace, table: str) -> None:
    """Count the figures of `visits` or `paths`, and save them for the publish stage."""
    figures = {"visits": _visit_figures, "paths": _path_figures}[table](workspace)
    write_json(workspace.figures(table), figures)


def _path_figures(workspace: Workspace) -> PathFigures:
    def paths_with_a_click() -> Iterator[pl.Series]:
        for piece in workspace.all_rows("paths"):
            paths = _read(piece, "path")["path"]
            yield paths.filter(paths.str.contains("|", literal=True))

    commonest, total = commonest_texts(paths_with_a_click, PATHS_LISTED)
    return PathFigures(commonest=commonest, with_a_click=total)


def _visit_figures(workspace: Workspace) -> VisitFigures:
    minutes, pages, seconds = (Counts(pl.Int64) for _ in range(3))
    reasons = Counts(pl.String)
    for piece in workspace.all_rows("visits"):
        visits = _read(piece, "start", "end", "hits", "reason")
        start, end = visits["start"].dt.epoch("us"), visits["end"].dt.epoch("us")
        minutes.add(start // 60_000_000)
        pages.add(visits["hits"])
        seconds.add((end - start).filter(visits["hits"] > 1) // 1_000_000)
        reasons.add(visits["reason"])
    by_page = _page_counts(workspace)

    def commonest(counted: str) -> Ranking:
        counts = by_page.select(value="page", count=counted).filter(pl.col("count") > 0)
        return ranked(counts, PAGES_LISTED).rows()

    return VisitFigures(
        timeline=timeline_chart(*minutes.in_order(), load_time_zone(workspace)),
        pages=_spread(pages, _PAGE_BANDS),
        seconds=_spread(seconds, _SECOND_BANDS),
        entries=commonest("entries"),
        exits=commonest("exits"),
        reasons=reasons.commonest(_MAX_REASONS),
        going_back=int(by_page["going_back"].sum()),
        turns=int(by_page["turned_from"].sum()),
        turned_from=commonest("turned_from"),
        returned_to=commonest("returned_to"),
    )


def _page_counts(workspace: Workspace) -> pl.DataFrame:
    if not (pieces := workspace.all_rows("pages")):
        return pl.DataFrame(schema=reducer.PAGE_COUNTS_SCHEMA)
    return pl.scan_ipc(pieces, glob=False).group_by("page").sum().collect(engine="streaming")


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


class Counts:
    """Counts values that repeat a lot. Memory grows with the number of distinct values."""

    def __init__(self, dtype: type[pl.DataType]) -> None:
        self._merged = pl.DataFrame(schema={"value": dtype, "count": pl.Int64})
        self._pending: list[pl.Series] = []

    def add(self, values: pl.Series) -> None:
        self._pending.append(values)
        if sum(map(len, self._pending)) >= max(_ROWS_BEFORE_MERGING, self._merged.height):
            self._merge()

    def commonest(self, limit: int) -> Ranking:
        self._merge()
        return ranked(self._merged, limit).rows()

    def in_order(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Whole-number values, ascending, and the count of each."""
        self._merge()
        rows = self._merged.sort("value")
        return rows["value"].to_numpy(), rows["count"].to_numpy()

    def _merge(self) -> None:
        if not self._pending:
            return
        values = pl.concat(self._pending).rename("value")
        fresh = values.value_counts().with_columns(pl.col("count").cast(pl.Int64))
        if self._merged.height:
            fresh = pl.concat([self._merged, fresh]).group_by("value").sum()
        if values.dtype == pl.String:
            # Otherwise each name is a view that keeps its whole piece in memory.
            fresh = fresh.with_columns(pl.col("value") + "")
        self._merged, self._pending = fresh, []


def commonest_texts(read: Callable[[], Iterator[pl.Series]], limit: int) -> tuple[Ranking, int]:
    """For long texts that seldom repeat: the commonest, and how many texts there were.

    Only their 64-bit hashes are held. A second reading finds the names of the winners.
    """
    hashes = np.concatenate([np.empty(0, np.uint64), *(t.hash().to_numpy() for t in read())])
    hashes.sort()
    repeated, repeats = np.unique(hashes[1:][hashes[1:] == hashes[:-1]], return_counts=True)
    counts = pl.DataFrame({"hash": repeated, "count": repeats + 1})
    enough_repeat = counts.height >= limit
    if enough_repeat:
        counts = counts.filter(pl.col("count") >= pl.col("count").top_k(limit).min())

    best = pl.DataFrame(schema={"value": pl.String, "count": pl.Int64})
    unnamed = counts["hash"]
    for texts in read():
        rows = pl.DataFrame({"value": texts, "hash": texts.hash()})
        if enough_repeat:
            rows = rows.filter(pl.col("hash").is_in(unnamed.implode()))
            unnamed = unnamed.filter(~unnamed.is_in(rows["hash"].implode()))
        rows = rows.unique("hash").join(counts, on="hash", how="left")
        found = rows.select("value", pl.col("count").fill_null(1))
        best = ranked(pl.concat([best, ranked(found, limit)]).unique("value"), limit)
        best = pl.DataFrame(
            best.rows(), schema=best.schema, orient="row"
        )  # A copy frees the piece.
        if enough_repeat and unnamed.is_empty():
            break
    return best.rows(), len(hashes)


def ranked(counts: pl.DataFrame, limit: int) -> pl.DataFrame:
    """Ties are broken by name, so the result does not depend on how the rows were divided."""
    top = counts.top_k(limit, by=["count", "value"], reverse=[False, True])
    return top.sort("count", "value", descending=[True, False])
