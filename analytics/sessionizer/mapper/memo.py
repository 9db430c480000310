from collections.abc import Callable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from analytics.sessionizer.numbering import Numbering
from analytics.sessionizer.options import MEBIBYTE

MAX_BYTES = 32 * MEBIBYTE


class Memo:
    """Works each distinct text out once. `work` gives a row for each text of a column."""

    def __init__(self, work: Callable[[pl.Series], pl.DataFrame]) -> None:
        self._work = work
        self._forget()

    def _forget(self) -> None:
        self._numbering = Numbering()
        self._rows = self._work(pl.Series(dtype=pl.String))

    def look_up(self, texts: pl.Series) -> tuple[pl.DataFrame, NDArray[np.int32]]:
        """All that is known, and each text's row in it."""
        if self._numbering.size > MAX_BYTES:
            self._forget()
        numbers = self._numbering.add(texts).to_numpy()
        if self._numbering.count > self._rows.height:
            new = self._numbering.names_from(self._rows.height)
            self._rows = pl.concat([self._rows, self._work(new)], rechunk=True)
        return self._rows, numbers
