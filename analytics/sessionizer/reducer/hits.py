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
_TYPES: dict[str, Any] = {
    "visitor": np.int32,
    "time": np.int64,
    "page": np.int32,
    "referrer": np.int32,
}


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
    # Buffers that grow in place, since a single visitor may have millions of hits.
    buffers = {name: bytearray() for name in _TYPES}
    hashes = []
    for file in files:
        combined = pl.read_ipc(file.read_bytes()).with_columns(visitors.number(pl.col("visitor")))
        hashes.append(combined.select("visitor", "hash"))
        for name, numbers in _numbered(combined, pages).items():
            buffers[name] += numbers.astype(_TYPES[name], copy=False).data
    ranked = (
        pl.concat(hashes)
        .unique("visitor")
        .with_columns(name=pl.lit(visitors.names()).gather(pl.col("visitor")))
        .sort("hash", "name")
    )
    rank = np.argsort(ranked["visitor"].to_numpy()).astype(np.int32)
    columns = {name: np.frombuffer(buffers[name], kind) for name, kind in _TYPES.items()}
    columns["visitor"][:] = rank[columns["visitor"]]
    _sort(columns)
    return Hits(**columns, visitor_names=ranked["name"], page_names=pages.names())


def _sort(columns: dict[str, NDArray[Any]]) -> None:
    """In place, by visitor and time, with ties in the order of the lines."""
    visitor, time = columns["visitor"], columns["time"]

    def rearrange(order: NDArray[np.intp]) -> None:
        for column in columns.values():
            column[:] = column[order]

    rearrange(np.argsort(visitor, kind="stable"))  # Enough for a log in time order, as most are.
    if ((time[1:] < time[:-1]) & (visitor[1:] == visitor[:-1])).any():
        rearrange(np.lexsort((time, visitor)))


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
