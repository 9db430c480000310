"""Path completion: finds the page each hit was reached from, since Back leaves no line in a log."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from analytics.sessionizer.hits import Hits

# In place of a parent: nothing on the path leads to this hit; it is the last page over again.
NEW_PATH = -1
RELOAD = -2

MAX_PATH_PAGES = 500
MAX_TRAIL_STEPS = 10_000

# Given the current path, a page and its referrer: the position in the path that the page was
# reached from, or None. Not asked when the referrer is the last page, which leaves no doubt.
Anchor = Callable[[list[int], int, int], int | None]


def walk(hits: Hits, begins: NDArray[np.bool_], anchor: Anchor) -> NDArray[np.int32]:
    """`Method.parents`, for a method that decides one hit at a time."""
    parents = np.full(len(hits), NEW_PATH, np.int32)
    found = parents.data
    path: list[int] = []
    positions: list[int] = []
    last = NEW_PATH
    rows = zip(range(len(hits)), hits.page.data, hits.referrer.data, begins.data, strict=True)
    for hit, page, referrer, begins_visit in rows:
        if begins_visit:
            path, positions = [], []
        elif page == last:
            found[hit] = RELOAD
            continue
        elif referrer == last and len(path) < MAX_PATH_PAGES:
            found[hit] = positions[-1]
        else:
            at = None if referrer == last else anchor(path, page, referrer)
            if at is None or at + 1 == MAX_PATH_PAGES:
                path, positions = [], []
            else:
                found[hit] = positions[at]
                del path[at + 1 :], positions[at + 1 :]
        path.append(page)
        positions.append(hit)
        last = page
    return parents
