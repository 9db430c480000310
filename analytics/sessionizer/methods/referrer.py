"""A visit lasts for as long as each hit is referred by one of its pages."""

import numpy as np
from numpy.typing import NDArray

from analytics.sessionizer.methods.reading_time import NO_REFERRER_GRACE
from analytics.sessionizer.reducer.completion import walk
from analytics.sessionizer.reducer.hits import Hits


class Referrer:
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
        return walk(hits, begins, lambda path, page: None)
