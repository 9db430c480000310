"""A sample of a run's hits that is the same however the work is shared out."""

import numpy as np
import polars as pl

from analytics.sessionizer.numbering import Numbering
from analytics.sessionizer.plan import Plan
from analytics.sessionizer.reducer.hits import Hits, load_hits
from analytics.sessionizer.workspace import Workspace

SAMPLE_HITS = 150_000
HITS_PER_VISITOR = 1000  # So that no robot's habits become the site's.


def sample_hits(workspace: Workspace) -> Hits | None:
    """The first visitors by hash, which is the order of the buckets and within each."""
    pages = Numbering()
    pieces, names, wanted = [], pl.Series(dtype=pl.String), SAMPLE_HITS
    for bucket in range(Plan.load(workspace).buckets):
        if wanted and (files := workspace.all_hits(bucket)):
            piece, visitors = _first_hits(load_hits(files), wanted, pages)
            pieces.append(piece.with_columns(pl.col("visitor") + len(names)))
            names.append(visitors)
            wanted -= piece.height
    if not pieces:
        return None
    columns = {column.name: column.to_numpy() for column in pl.concat(pieces)}
    return Hits(**columns, visitor_names=names, page_names=pages.names())


def _first_hits(hits: Hits, wanted: int, pages: Numbering) -> tuple[pl.DataFrame, pl.Series]:
    is_early = np.ones(len(hits), np.bool_)
    is_early[HITS_PER_VISITOR:] = (
        hits.visitor[HITS_PER_VISITOR:] != hits.visitor[:-HITS_PER_VISITOR]
    )
    taken = np.flatnonzero(is_early)[:wanted]
    renumbered = hits.page_names.to_frame("page").select(pages.number(pl.col("page")))
    numbers, referrer = renumbered["page"].to_numpy(), hits.referrer[taken]
    columns = {
        "visitor": hits.visitor[taken],
        "time": hits.time[taken],
        "page": numbers[hits.page[taken]],
        "referrer": np.where(referrer < 0, referrer, numbers[np.maximum(referrer, 0)]),
    }
    return pl.DataFrame(columns), hits.visitor_names
