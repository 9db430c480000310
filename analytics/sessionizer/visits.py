"""Where each visit begins and ends, and the output rows that describe it."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from analytics.sessionizer.hits import Hits
from analytics.sessionizer.methods.base import Method

_INSTANT = pl.Datetime("us", "UTC")
_COMMON: dict[str, pl.DataType] = {
    "visitor": pl.String(),
    "visit": pl.Int64(),
    "start": _INSTANT,
    "end": _INSTANT,
}
SCHEMAS = {
    "paths": pl.Schema({**_COMMON, "path": pl.String()}),
    "visits": pl.Schema(
        {
            **_COMMON,
            "hits": pl.Int64(),
            "entry": pl.String(),
            "exit": pl.String(),
            "reason": pl.String(),
            "trail": pl.String(),
        }
    ),
}


class Visits:
    def __init__(self, hits: Hits, method: Method) -> None:
        cuts = {"first_hit": hits.visitor[1:] != hits.visitor[:-1], **method.cuts(hits)}
        # Zero where the visit goes on; otherwise the number, from one, of the first reason.
        numbers = np.arange(1, len(cuts) + 1, dtype=np.uint8)
        reasons = np.insert(np.select(list(cuts.values()), list(numbers), np.uint8(0)), 0, 1)
        self._hits = hits
        self._reason_names = pl.Series(["", *cuts])
        self._reasons = reasons
        # Visit n is the hits in range(bounds[n], bounds[n + 1]).
        self.bounds = np.append(np.flatnonzero(reasons), len(hits))
        self._first_visit_of_visitor = np.flatnonzero(reasons[self.bounds[:-1]] == 1)
        self.page_labels = hits.page_names.str.replace_all("|", "%7C", literal=True)

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def path_rows(
        self, first: NDArray[np.intp], last: NDArray[np.intp], text: list[str]
    ) -> pl.DataFrame:
        return self._spans(first, last).with_columns(path=pl.Series(text, dtype=pl.String))

    def visit_rows(
        self, first: NDArray[np.intp], last: NDArray[np.intp], text: list[str]
    ) -> pl.DataFrame:
        return self._spans(first, last).with_columns(
            hits=pl.Series(last - first + 1),
            entry=self.page_labels.gather(self._hits.page[first]),
            exit=self.page_labels.gather(self._hits.page[last]),
            reason=self._reason_names.gather(self._reasons[first]),
            trail=pl.Series(text, dtype=pl.String),
        )

    def _spans(self, first: NDArray[np.intp], last: NDArray[np.intp]) -> pl.DataFrame:
        visitor = self._hits.visitor[first]
        visit = np.searchsorted(self.bounds, first, side="right")
        return pl.DataFrame(
            {
                "visitor": self._hits.visitor_names.gather(visitor),
                "visit": visit - self._first_visit_of_visitor[visitor],
                "start": pl.Series(self._hits.time[first]).cast(_INSTANT),
                "end": pl.Series(self._hits.time[last]).cast(_INSTANT),
            }
        )
