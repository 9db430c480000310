"""Tells machines by how they behave, which shows only when a visitor's hits are together."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from analytics.sessionizer.cleaning import ROBOTS_TXT
from analytics.sessionizer.hits import SECOND, Hits, load_hits
from analytics.sessionizer.options import Options

# All of a stay is a machine's if any of it is. A stay ends with a pause as long as this.
PAUSE = 30 * 60 * SECOND
# Nobody opens so many pages in so short a time, even in new tabs.
BURST_HITS, BURST_TIME = 30, 20 * SECOND


def load_readers_hits(files: list[Path], options: Options) -> tuple[Hits, Counter[str]]:
    """A bucket's hits without those of machines, and a count of those by reason."""
    hits, filtered = load_hits(files), Counter[str]()
    if options.clean != "standard":
        return hits, filtered
    later, earlier = slice(BURST_HITS - 1, None), slice(None, 1 - BURST_HITS)
    is_burst = hits.visitor[later] == hits.visitor[earlier]
    is_burst &= hits.time[later] - hits.time[earlier] <= BURST_TIME
    signs = {
        "robots_txt": np.flatnonzero(hits.page_names.eq(ROBOTS_TXT).to_numpy()[hits.page]),
        "too_fast": np.flatnonzero(is_burst),
    }
    if not any(map(len, signs.values())):
        return hits, filtered
    ends = (hits.visitor[1:] != hits.visitor[:-1]) | (np.diff(hits.time) >= PAUSE)
    stay = np.cumsum(np.insert(ends, 0, False), dtype=np.int32)
    is_kept = np.ones(len(hits), np.bool_)
    for reason, at in signs.items():
        is_dropped = is_kept & np.isin(stay, stay[at], kind="table")
        filtered[reason] = int(is_dropped.sum())
        is_kept &= ~is_dropped
    hits = hits.select(np.flatnonzero(is_kept))
    remaining, visitor = np.unique(hits.visitor, return_inverse=True)
    names = hits.visitor_names.gather(remaining)
    return replace(hits, visitor=visitor.astype(np.int32), visitor_names=names), +filtered
