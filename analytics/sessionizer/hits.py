"""One bucket's hits as sorted arrays of integers: 24 bytes a hit, however long its URL."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from analytics.sessionizer.columns import Interner

NO_REFERRER = -1
REFERRER_NOT_LOGGED = -2
# Appended to a table that renumbers pages, so that these two negative indexes map to themselves.
NEGATIVES = np.array([REFERRER_NOT_LOGGED, NO_REFERRER], np.int32)
SECOND = 1_000_000
_TYPES: dict[str, Any] = {
    "visitor": np.int32,
    "time": np.int64,
    "page": np.int32,
    "referrer": np.int32,
    "origin": np.int32,
}
NAMED = ("page", "referrer", "origin")  # These are positions in `page_names`.


@dataclass(frozen=True)
class Hits:
    """Parallel arrays, by visitor and then by time."""

    visitor: NDArray[np.int32]
    time: NDArray[np.int64]
    page: NDArray[np.int32]
    referrer: NDArray[np.int32]
    origin: NDArray[np.int32]  # See `origins`.
    visitor_names: pl.Series
    page_names: pl.Series

    def __len__(self) -> int:
        return len(self.time)

    def select(self, which: slice | NDArray[np.intp]) -> Self:
        return replace(
            self,
            visitor=self.visitor[which],
            time=self.time[which],
            page=self.page[which],
            referrer=self.referrer[which],
            origin=self.origin[which],
        )


def load_hits(files: list[Path]) -> Hits:
    """Read and sort one bucket's files from the map stage. They must be given in line order."""
    visitors, pages = Interner(), Interner()
    # Buffers that grow in place, since a single visitor may have millions of hits.
    buffers = {name: bytearray() for name in _TYPES}
    hashes = []
    for file in files:
        lists = {column.name: column[0] for column in pl.read_ipc(file.read_bytes())}
        visitor = visitors.add(lists["visitor"])
        hashes.append(pl.DataFrame({"visitor": visitor, "hash": lists["hash"]}))
        renumbered = np.append(pages.add(lists["page_names"]).to_numpy(), NEGATIVES)
        buffers["visitor"] += np.repeat(visitor.to_numpy(), lists["count"].to_numpy()).data
        buffers["time"] += lists["time"].to_numpy().data
        for name in NAMED:
            buffers[name] += renumbered[lists[name].to_numpy()].data
    ranked = (
        pl.concat(hashes)
        .unique("visitor")
        .with_columns(name=pl.lit(visitors.names_from(0)).gather(pl.col("visitor")))
        .sort("hash", "name")
    )
    rank = np.argsort(ranked["visitor"].to_numpy()).astype(np.int32)
    columns = {name: np.frombuffer(buffers[name], kind) for name, kind in _TYPES.items()}
    columns["visitor"][:] = rank[columns["visitor"]]
    _sort(columns)
    return Hits(**columns, visitor_names=ranked["name"], page_names=pages.names_from(0))


def _sort(columns: dict[str, NDArray[Any]]) -> None:
    """In place, by visitor and time, with ties in the order of the lines."""
    visitor, time = columns["visitor"], columns["time"]

    def rearrange(order: NDArray[np.intp]) -> None:
        for column in columns.values():
            column[:] = column[order]

    rearrange(stable_order(visitor))  # Enough for a log in time order, as most are.
    if ((time[1:] < time[:-1]) & (visitor[1:] == visitor[:-1])).any():
        rearrange(np.lexsort((time, visitor)))


def stable_order(numbers: NDArray[np.int32]) -> NDArray[np.int64]:
    """A stable `argsort`, several times quicker."""
    keys = numbers.astype(np.int64)
    keys <<= 32
    keys |= np.arange(len(keys), dtype=np.int32)
    keys.sort()
    keys &= 0xFFFFFFFF
    return keys
