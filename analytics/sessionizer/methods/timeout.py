"""A visit ends after a fixed gap, and its path is the pages in the order they were requested."""

import numpy as np
from numpy.typing import NDArray

from analytics.sessionizer.reducer.completion import NEW_PATH
from analytics.sessionizer.reducer.hits import SECOND, Hits


class Timeout:
    def __init__(self, minutes: float) -> None:
        self._gap = round(minutes * 60 * SECOND)

    def cuts(self, hits: Hits) -> dict[str, NDArray[np.bool_]]:
        return {"timeout": np.diff(hits.time) >= self._gap}

    def parents(self, hits: Hits, begins: NDArray[np.bool_]) -> NDArray[np.int32]:
        return np.where(begins, NEW_PATH, np.arange(-1, len(hits) - 1, dtype=np.int32))
