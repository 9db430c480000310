"""Reduce: sort one bucket's hits, cut them into visits, complete the paths and write the rows."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from analytics.sessionizer import urls
from analytics.sessionizer.completion import MAX_TRAIL_STEPS, Walker
from analytics.sessionizer.hits import load_hits
from analytics.sessionizer.methods import METHODS
from analytics.sessionizer.options import MEBIBYTE, Options
from analytics.sessionizer.site_map import SiteMap
from analytics.sessionizer.tallies import Tally
from analytics.sessionizer.visits import Visits
from analytics.sessionizer.workspace import Workspace, replacing

BACK_MARK = "<"
CUT_SHORT_MARK = "..."
PIECE_CHARACTERS = 8 * MEBIBYTE
PIECE_ROWS = 100_000


class RowWriter:
    """Collects rows, each a span of hits and a text, and writes them out before they grow large."""

    def __init__(
        self,
        describe: Callable[[NDArray[np.intp], NDArray[np.intp], list[str]], pl.DataFrame],
        file_for_piece: Callable[[int], Path],
    ) -> None:
        self._describe, self._file_for_piece = describe, file_for_piece
        self._firsts: list[int] = []
        self._lasts: list[int] = []
        self._texts: list[str] = []
        self._characters = self._pieces = self.written = 0

    def add(self, first: int, last: int, text: str) -> None:
        self._firsts.append(first)
        self._lasts.append(last)
        self._texts.append(text)
        self._characters += len(text)
        if self._characters >= PIECE_CHARACTERS or len(self._texts) >= PIECE_ROWS:
            self.flush()

    def flush(self) -> None:
        if not self._texts:
            return
        rows = self._describe(np.array(self._firsts), np.array(self._lasts), self._texts)
        with replacing(self._file_for_piece(self._pieces)) as temporary:
            rows.write_ipc(temporary)
        self.written += rows.height
        self._pieces += 1
        self._firsts, self._lasts, self._texts, self._characters = [], [], [], 0


def reduce_bucket(options: Options, workspace: Workspace, bucket: int) -> None:
    files = workspace.all_hits(bucket)
    totals = _reduce(files, options, workspace, bucket) if files else Counter[str]()
    Tally(totals).save(workspace.reduce_tally(bucket))


def _reduce(files: list[Path], options: Options, workspace: Workspace, bucket: int) -> Counter[str]:
    hits = load_hits(files)
    index = workspace.topology if options.topology else None
    site = SiteMap(hits.page_names, urls.decode(options.home), index)
    method = METHODS[options.method](options, site)
    visits = Visits(hits, method)

    paths = RowWriter(visits.path_rows, partial(workspace.rows, "paths", bucket))
    trails = RowWriter(visits.visit_rows, partial(workspace.rows, "visits", bucket))
    _write_walks(visits, Walker(hits, method), paths, trails)
    return Counter(
        hits=len(hits),
        outside_topology=len(hits) - int(site.is_known[hits.page].sum()),
        visitors=len(hits.visitor_names),
        visits=trails.written,
        paths=paths.written,
    )


def _write_walks(visits: Visits, walker: Walker, paths: RowWriter, trails: RowWriter) -> None:
    labels = visits.page_labels.to_list()
    # Mirrored, so that the label of a step back to page p is at ~p.
    labels += [BACK_MARK + label for label in reversed(labels)]
    for first, stop in pairwise(visits.bounds.data):
        trail: list[int] = []
        for path, began, ended in walker.paths(first, stop, trail):
            paths.add(began, ended, "|".join([labels[page] for page in path]))
        steps = [labels[step] for step in trail]
        if len(steps) > MAX_TRAIL_STEPS:
            steps[MAX_TRAIL_STEPS:] = [CUT_SHORT_MARK]
        trails.add(first, stop - 1, "|".join(steps))
    paths.flush()
    trails.flush()
