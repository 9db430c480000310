"""What every method of finding visits provides."""

from collections.abc import Mapping
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from analytics.sessionizer.reducer.hits import Hits


class Method(Protocol):
    def cuts(self, hits: Hits) -> Mapping[str, NDArray[np.bool_]]:
        """For each reason to begin a visit, whether it holds at each hit but the first.

        The first reason that holds is reported. A change of visitor is seen to by the caller.
        """

    def parents(self, hits: Hits, begins: NDArray[np.bool_]) -> NDArray[np.int32]:
        """For each hit, the position of the hit that it was reached from, NEW_PATH or RELOAD.

        `begins` marks each visit's first hit, which is a NEW_PATH. A parent is on the path that
        is current at that hit, and so is never a RELOAD. Both are in `completion`.
        """
