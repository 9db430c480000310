"""One bucket's hits as sorted arrays of integers: about 20 bytes a hit, however long its URL."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from analytics.sessionizer.numbering import Numbering

NO_REFERRER = -1
REFERRER_NOT_LOGGED = -2
SECOND = 1_000_000


@dataclass(frozen=True)
class Hits:
    """Parallel arrays, by visitor and then by time."""

    visitor: NDArray[np.int32]
    time: NDArray[np.int64]
    page: NDArray[np.int32]
    referrer: NDArray[np.int32]
    visitor_names: pl.Series
    page_names: pl.Series

    def __len__(self) -> int:
        return len(self.time)


def load_hits(files: list[Path]) -> Hits:
    """Read the maps' files, which come in the order of the lines."""
    visitors, pages = Numbering(), Numbering()
    pieces, hashes = [], []
    for file in files:
        combined = pl.read_ipc(file.read_bytes()).with_columns(visitors.number(pl.col("visitor")))
        hashes.append(combined.select("visitor", "hash"))
        pieces.append(_numbered(combined, pages))
    ranked = (
        pl.concat(hashes)
        .unique("visitor")
        .with_columns(name=pl.lit(visitors.names()).gather(pl.col("visitor")))
        .sort("hash", "name")
    )
    rank = np.argsort(ranked["visitor"].to_numpy()).astype(np.int32)

    # One column at a time, each freed as it is used: a single visitor may have millions of hits.
    columns = {name: np.concatenate([piece.pop(name) for piece in pieces]) for name in [*pieces[0]]}
    columns["visitor"] = rank[columns["visitor"]]
    order = _order(columns["visitor"], columns["time"])
    for name in columns:
        columns[name] = columns[name][order]
    return Hits(**columns, visitor_names=ranked["name"], page_names=pages.names())


def _order(visitor: NDArray[np.int32], time: NDArray[np.int64]) -> NDArray[np.intp]:
    """By visitor and time, with ties in the order of the lines. Most logs are in time order."""
    order = np.argsort(visitor, kind="stable")
    goes_back = (np.diff(time[order]) < 0) & (np.diff(visitor[order]) == 0)
    return np.lexsort((time, visitor)) if goes_back.any() else order


def _numbered(combined: pl.DataFrame, pages: Numbering) -> dict[str, NDArray[Any]]:
    referrer = pl.col("referrer")
    hits = combined.explode("time", "page", "referrer").select(
        "visitor",
        "time",
        page=pages.number(pl.col("page")),
        referrer=pl.when(referrer == "")
        .then(NO_REFERRER)
        .otherwise(pages.number(referrer))
        .fill_null(REFERRER_NOT_LOGGED),
    )
    return {column.name: column.to_numpy() for column in hits}
