"""Weighs each gap and each click against the habits of the site's readers."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from analytics.sessionizer.methods.backtracking import likeliest_parents
from analytics.sessionizer.methods.habits import Counts, Habits
from analytics.sessionizer.methods.pauses import weigh_pauses
from analytics.sessionizer.methods.repeats import could_be_clicks, find_repeats
from analytics.sessionizer.reducer.completion import NEW_PATH, RELOAD
from analytics.sessionizer.reducer.hits import Hits
from analytics.sessionizer.site.site_map import SiteMap

BATCH_HITS = 50_000


class Adaptive:
    def __init__(self, site: SiteMap) -> None:
        self._habits = Habits(Counts.load(site.workspace), site)

    def cuts(self, hits: Hits) -> dict[str, NDArray[np.bool_]]:
        new_visitor = np.insert(hits.visitor[1:] != hits.visitor[:-1], 0, True)
        found = [
            # With the hit before, for the gap that lies between two batches.
            weigh_pauses(select(hits, slice(max(start - 1, 0), stop)), self._habits).cuts()
            for start, stop in _batches(new_visitor)
        ]
        return {reason: np.concatenate([cuts[reason] for cuts in found]) for reason in found[0]}

    def parents(self, hits: Hits, begins: NDArray[np.bool_]) -> NDArray[np.int32]:
        parents = np.empty(len(hits), np.int32)
        for start, stop in _batches(begins):
            batch = select(hits, slice(start, stop))
            found = self._parents(batch, np.insert(begins[start + 1 : stop], 0, True))
            parents[start:stop] = np.where(found < 0, found, found + start)
        return parents

    def _parents(self, hits: Hits, begins: NDArray[np.bool_]) -> NDArray[np.intp]:
        repeats = find_repeats(hits, begins)
        steps = np.flatnonzero(~repeats)
        step_parents = likeliest_parents(select(hits, steps), begins[steps], self._habits)
        parent_step = step_parents[np.cumsum(~repeats) - 1]
        clicked_again = np.zeros(len(hits), np.bool_)
        if self._habits.rates.repeats_are_clicks:
            clicked_again = could_be_clicks(hits, repeats) & (parent_step != NEW_PATH)
        # The second click takes the place of the first on the path.
        on_path = steps + np.roll(clicked_again, -1)[steps]
        parents = np.where(parent_step == NEW_PATH, NEW_PATH, on_path[parent_step])
        return np.where(repeats & ~clicked_again, RELOAD, parents)


def select(hits: Hits, which: slice | NDArray[np.intp]) -> Hits:
    return replace(
        hits,
        visitor=hits.visitor[which],
        time=hits.time[which],
        page=hits.page[which],
        referrer=hits.referrer[which],
    )


def _batches(begins: NDArray[np.bool_]) -> Iterator[tuple[int, int]]:
    """Spans of whole runs, to bound memory.

    A run too long for a batch is divided at fixed distances from its own start, so that where it
    is divided does not depend on what else is in the bucket.
    """
    start = 0
    while start + BATCH_HITS < len(begins):
        later = np.flatnonzero(begins[start + 1 : start + BATCH_HITS + 1])
        stop = start + (int(later[-1]) + 1 if len(later) else BATCH_HITS)
        yield start, stop
        start = stop
    yield start, len(begins)
