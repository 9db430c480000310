"""What every method of finding visits provides."""

from collections.abc import Mapping
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from analytics.sessionizer.hits import Hits


class Method(Protocol):
    def cuts(self, hits: Hits) -> Mapping[str, NDArray[np.bool_]]:
        """For each reason to begin a visit, whether it holds at each hit but the first.

        The first reason that holds is reported. A change of visitor is seen to by the caller.
        """

    def anchor(self, path: list[int], page: int, referrer: int) -> int | None:
        """The position in `path` from which `page` was reached, or None to begin a new path.

        Not asked when the referrer is the path's last page, which leaves no doubt.
        """
