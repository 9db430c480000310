"""The methods with fixed rules: timeout, reading-time and referrer."""

import numpy as np
from numpy.typing import NDArray

from analytics.sessionizer.hits import NO_REFERRER, SECOND, Hits
from analytics.sessionizer.methods.base import NEW_PATH, complete_paths
from analytics.sessionizer.topology import UNKNOWN, SiteMap

MINUTE = 60 * SECOND
TIME_PER_WORD = MINUTE // 200
SHORTEST_READ = MINUTE
UNKNOWN_PAGE_READ = 10 * MINUTE
NO_REFERRER_GRACE = 10 * SECOND


class Timeout:
    """A visit ends after a fixed gap, and its path is its pages in the order requested."""

    def __init__(self, minutes: float) -> None:
        self._gap = round(minutes * 60 * SECOND)

    def cuts(self, hits: Hits) -> dict[str, NDArray[np.bool_]]:
        return {"timeout": np.diff(hits.time) >= self._gap}

    def parents(self, hits: Hits, begins: NDArray[np.bool_]) -> NDArray[np.int32]:
        return np.where(begins, NEW_PATH, np.arange(-1, len(hits) - 1, dtype=np.int32))


class ReadingTime:
    """A visit ends when the reader has had time to finish the page, or starts again."""

    def __init__(self, site: SiteMap) -> None:
        self._site = site

    def cuts(self, hits: Hits) -> dict[str, NDArray[np.bool_]]:
        is_home, words = self._site.is_home, self._site.words
        reading_time = np.where(
            words == UNKNOWN, UNKNOWN_PAGE_READ, np.maximum(words * TIME_PER_WORD, SHORTEST_READ)
        )
        previous, page, referrer = hits.page[:-1], hits.page[1:], hits.referrer[1:]
        gap = np.diff(hits.time)
        return {
            "home": is_home[page],
            "from_home": np.isin(referrer, np.flatnonzero(is_home)) & ~is_home[previous],
            "no_referrer": (referrer == NO_REFERRER) & (gap > NO_REFERRER_GRACE),
            "reading_time": gap >= reading_time[previous],
        }

    def parents(self, hits: Hits, begins: NDArray[np.bool_]) -> NDArray[np.int32]:
        return complete_paths(hits, begins, self._site.latest_linking)


class Referrer:
    """A visit lasts for as long as each hit is referred by one of its pages."""

    def cuts(self, hits: Hits) -> dict[str, NDArray[np.bool_]]:
        no_referrer = (hits.referrer[1:] < 0) & (np.diff(hits.time) > NO_REFERRER_GRACE)
        begins = np.insert(no_referrer | (hits.visitor[1:] != hits.visitor[:-1]), 0, True)
        from_outside = np.zeros(len(hits), np.bool_)
        visit: set[int] = set()
        rows = zip(hits.page.data, hits.referrer.data, begins.data, strict=True)
        for hit, (page, referrer, begins_visit) in enumerate(rows):
            if begins_visit:
                visit.clear()
            elif referrer >= 0 and referrer not in visit:
                from_outside[hit] = True
                visit.clear()
            visit.add(page)
        return {"no_referrer": no_referrer, "referrer_not_in_visit": from_outside[1:]}

    def parents(self, hits: Hits, begins: NDArray[np.bool_]) -> NDArray[np.int32]:
        return complete_paths(hits, begins, lambda path, page: None)
