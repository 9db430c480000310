"""The interface of a method, and path completion by referrer.

The Back button leaves no line in a log, so a method infers the page that each hit was reached from.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from analytics.sessionizer.hits import Hits

# Special values of a hit's parent.
NEW_PATH = -1  # Nothing on the current path leads to this hit.
RELOAD = -2  # The hit repeats the last page.

MAX_PATH_PAGES = 500
MAX_TRAIL_STEPS = 10_000
# Longer visits are too few to be worth stepping through together.
_SHORT_VISIT = 64

# Given the current path and a page whose referrer is not on it: the position in the path that the
# page was reached from, or None.
Guess = Callable[[list[int], int], int | None]


class Method(Protocol):
    def cuts(self, hits: Hits) -> Mapping[str, NDArray[np.bool_]]:
        """For each reason to begin a visit, whether it holds at each hit but the first.

        The first reason that holds is reported. The caller handles a change of visitor.
        """

    def parents(self, hits: Hits, begins: NDArray[np.bool_]) -> NDArray[np.int32]:
        """For each hit, the position of the hit that it was reached from, NEW_PATH or RELOAD.

        `begins` marks each visit's first hit, which is a NEW_PATH. A parent is an earlier hit of
        the visit, and never a RELOAD.
        """


def complete_paths(hits: Hits, begins: NDArray[np.bool_], guess: Guess) -> NDArray[np.int32]:
    """A hit's parent is the latest page on the path that is its referrer, or else a guess."""
    starts = np.flatnonzero(begins)
    stops = np.append(starts[1:], len(hits))
    parents, left = follow_referrers(hits, begins)
    found = parents.data
    for start, stop in zip(starts[left].data, stops[left].data, strict=True):
        for hit, parent in enumerate(_walk_visit(hits, start, stop, guess), start):
            found[hit] = parent
    return parents


def _walk_visit(hits: Hits, start: int, stop: int, guess: Guess) -> Iterator[int]:
    path: list[int] = []
    positions: list[int] = []
    rows = zip(hits.page.data[start:stop], hits.referrer.data[start:stop], strict=True)
    for hit, (page, referrer) in enumerate(rows, start):
        if path and page == path[-1]:
            yield RELOAD
            continue
        if referrer in path:
            at: int | None = len(path) - 1 - path[::-1].index(referrer)
        else:
            at = guess(path, page) if path else None
        if at is None or at + 1 == MAX_PATH_PAGES:
            path, positions = [], []
            yield NEW_PATH
        else:
            del path[at + 1 :], positions[at + 1 :]
            yield positions[at]
        path.append(page)
        positions.append(hit)


def follow_referrers(
    hits: Hits, begins: NDArray[np.bool_]
) -> tuple[NDArray[np.int32], NDArray[np.bool_]]:
    """A vectorised `_walk_visit`, which advances all the short visits together.

    Returns the parents, and which visits are left to do: the long ones, and those with a referrer
    that is not on the path.
    """
    parents, starts = np.full(len(hits), NEW_PATH, np.int32), np.flatnonzero(begins)
    lengths = np.diff(starts, append=len(hits))
    left = lengths > _SHORT_VISIT
    visits = np.flatnonzero(~left)
    last = starts[visits]
    for step in range(1, _SHORT_VISIT):
        goes_on = (lengths[visits] > step) & ~left[visits]
        visits, last = visits[goes_on], last[goes_on]
        hit = starts[visits] + step
        is_reload, referrer, at = hits.page[hit] == hits.page[last], hits.referrer[hit], last.copy()
        climbing = np.flatnonzero(~is_reload)
        while len(climbing := climbing[hits.page[at[climbing]] != referrer[climbing]]):
            at[climbing] = parents[at[climbing]]
            climbing = climbing[at[climbing] != NEW_PATH]
        left[visits[at == NEW_PATH]] = True
        parents[hit] = np.where(is_reload, RELOAD, at)
        last = np.where(is_reload, last, hit)
    return parents, left
