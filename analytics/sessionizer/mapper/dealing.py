"""Combines hits by visitor, and deals them into buckets."""

import zlib
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import polars as pl

from analytics.sessionizer.reducer.hits import NEGATIVES, stable_order


def deal(
    hits: pl.DataFrame, visitor_names: pl.Series, page_names: pl.Series, buckets: int
) -> Iterator[tuple[int, pl.DataFrame]]:
    """For each bucket, one row of lists.

    Each `visitor` has a `hash`, and the next `count` of the hits, in the order of the lines. A hit
    has a `time`, and its `page` and `referrer` are positions in `page_names`.
    """
    visitor, time, page, referrer = (column.to_numpy() for column in hits)
    counts = np.bincount(visitor)
    seen = np.flatnonzero(counts)
    # Polars' own hash may differ between two workers' versions or processors.
    encoded = visitor_names.gather(seen).cast(pl.Binary).to_list()
    hashes = np.fromiter(map(zlib.crc32, encoded), np.int64)
    # Buckets are ranges of the hash, so the output's order does not depend on their number.
    by_hash = np.argsort(hashes)
    seen, hashes = seen[by_hash], hashes[by_hash]
    bounds = np.searchsorted(hashes * buckets >> 32, np.arange(buckets + 1))
    rank = np.empty(len(counts), np.int32)
    rank[seen] = np.arange(len(seen))
    order, starts = stable_order(rank[visitor]), np.append(0, np.cumsum(counts[seen]))
    renumbered = np.append(np.empty(len(page_names), np.int32), NEGATIVES)
    for bucket, (first, stop) in enumerate(pairwise(bounds)):
        if first == stop:
            continue
        rows = order[starts[first] : starts[stop]]
        pages, referrers = page[rows], referrer[rows]
        is_used = np.zeros(len(renumbered), np.bool_)
        is_used[pages] = is_used[referrers] = True
        used = np.flatnonzero(is_used[: len(page_names)])
        renumbered[used] = np.arange(len(used))
        lists = {
            "visitor": visitor_names.gather(seen[first:stop]),
            "hash": hashes[first:stop],
            "count": counts[seen[first:stop]],
            "time": time[rows],
            "page": renumbered[pages],
            "referrer": renumbered[referrers],
            "page_names": page_names.gather(used),
        }
        yield bucket, pl.DataFrame({name: [pl.Series(values)] for name, values in lists.items()})
