"""Map: parse and clean one split, combine its hits by visitor, and deal them into buckets."""

from collections import Counter
from collections.abc import Iterator

import polars as pl

from analytics.sessionizer.allocator import reuse_freed_blocks
from analytics.sessionizer.formats import format_of, is_plain_ncsa, line_batches, read_records
from analytics.sessionizer.formats.base import LogFormat, Rejection
from analytics.sessionizer.mapper import cleaning
from analytics.sessionizer.mapper.coding import Coder
from analytics.sessionizer.mapper.dealing import deal
from analytics.sessionizer.mapper.skimming import Skimmer
from analytics.sessionizer.options import MEBIBYTE, Options
from analytics.sessionizer.plan import Plan, Split
from analytics.sessionizer.reading import sources
from analytics.sessionizer.results.tallies import MAX_REJECTED_LISTED, Tally
from analytics.sessionizer.workspace import Workspace, replacing

# Each block costs some eighty calls to Polars. From 32 MiB, glibc would not reuse its memory.
BLOCK_BYTES = 30 * MEBIBYTE
# An archive is one split whatever its size, so hits are written out when they take this much room.
PIECE_BYTES = 32 * MEBIBYTE
ODD_BATCH_LINES = 100_000
REJECTED_TEXT_LENGTH = 500


def map_split(options: Options, workspace: Workspace, number: int) -> None:
    reuse_freed_blocks()
    plan = Plan.load(workspace)
    tally = Tally()
    for piece, (hits, coder) in enumerate(_pieces(plan.splits[number], options, tally)):
        names = coder.visitors.names_from(0), coder.pages.names_from(0)
        for bucket, combined in deal(hits, *names, plan.buckets):
            with replacing(workspace.hits(bucket, number, piece)) as temporary:
                combined.write_ipc(temporary)
    tally.save(workspace.map_tally(number))


def _pieces(split: Split, options: Options, tally: Tally) -> Iterator[tuple[pl.DataFrame, Coder]]:
    log_format = format_of(split, options)
    blocks = sources.blocks(split.source, split.start, split.stop, block_bytes=BLOCK_BYTES)
    while True:
        coder, pending = Coder(options), list[pl.DataFrame]()
        skimmer = Skimmer(coder) if is_plain_ncsa(split, options) else None
        for block in blocks:
            for views in _page_views(block, log_format, skimmer, coder, tally):
                pending.append(_hits(views, coder, tally))
                if split.source.compressed:  # The survey has sampled a plain file.
                    counts = tally.totals["lines"], tally.rejected.total()
                    sources.check_readable(split.source, *counts)
            del block  # So that the next one is read into the same memory.
            size = sum(hits.estimated_size() for hits in pending)
            if size + coder.pages.size + coder.visitors.size >= PIECE_BYTES:
                break
        if not pending:
            return
        yield pl.concat(pending), coder


def _page_views(
    block: bytes, log_format: LogFormat, skimmer: Skimmer | None, coder: Coder, tally: Tally
) -> Iterator[pl.DataFrame]:
    """In the order of the lines. Every other line goes into the tally."""

    def read(lines: pl.DataFrame) -> pl.DataFrame:
        records = _readable(read_records(lines, log_format), lines, tally)
        views, filtered = cleaning.page_views(records, coder.options)
        tally.filtered += filtered
        return coder.views(views)

    first_line = tally.totals["lines"] + 1
    if skimmer and (skimmed := skimmer.skim(block, first_line)):
        tally.totals["lines"] += skimmed.lines
        tally.filtered += skimmed.filtered
        odd = map(read, skimmed.odd.iter_slices(ODD_BATCH_LINES))
        views = pl.concat([skimmed.views, *odd])
        yield views.sort("line") if skimmed.odd.height else views
    else:
        for lines in line_batches(block, first_line):
            tally.totals["lines"] += lines.height
            yield read(lines)


def _hits(views: pl.DataFrame, coder: Coder, tally: Tally) -> pl.DataFrame:
    if coder.options.clean == "standard":
        everyone, views = views.height, cleaning.without_robots(views)
        tally.filtered += Counter(robot=everyone - views.height)
    tally.totals.update(kept=views.height, not_utf8=int(views["not_utf8"].sum()))
    return coder.hits(views)


def _readable(records: pl.DataFrame, lines: pl.DataFrame, tally: Tally) -> pl.DataFrame:
    """The records that were read. The others go into the tally."""
    unread = records["rejection"].is_not_null()
    if not unread.any():
        return records
    rejected = records.select("line", "rejection", lines["text"].str.head(REJECTED_TEXT_LENGTH))
    is_directive = pl.col("rejection") == Rejection.DIRECTIVE.value
    tally.filtered.update(rejected.filter(is_directive)["rejection"])
    rejected = rejected.filter(~is_directive)
    tally.rejected.update(rejected["rejection"])
    tally.rejected_lines += rejected.head(MAX_REJECTED_LISTED - len(tally.rejected_lines)).rows()
    return records.filter(~unread)
