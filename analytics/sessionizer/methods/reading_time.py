"""A visit ends when the reader has had time to finish the page, or starts afresh."""

import numpy as np
from numpy.typing import NDArray

from analytics.sessionizer.reducer.completion import walk
from analytics.sessionizer.reducer.hits import NO_REFERRER, SECOND, Hits
from analytics.sessionizer.site.site_map import SiteMap
from analytics.sessionizer.site.topology import UNKNOWN

MINUTE = 60 * SECOND
TIME_PER_WORD = MINUTE // 200
SHORTEST_READ = MINUTE
UNKNOWN_PAGE_READ = 10 * MINUTE
NO_REFERRER_GRACE = 10 * SECOND


class ReadingTime:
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
        return walk(hits, begins, self._site.latest_linking)
