"""Map: parse and clean one split, combine its hits by visitor, and deal them into buckets."""

import zlib
from collections import Counter
from collections.abc import Iterator

import polars as pl

from analytics.sessionizer.allocator import reuse_freed_blocks
from analytics.sessionizer.formats import format_of, is_plain_ncsa, line_batches, read_records
from analytics.sessionizer.formats.base import LogFormat, Rejection
from analytics.sessionizer.mapper import cleaning
from analytics.sessionizer.mapper.skimming import Skimmer
from analytics.sessionizer.options import MEBIBYTE, Options
from analytics.sessionizer.plan import Plan, Split
from analytics.sessionizer.reading import sources
from analytics.sessionizer.results.tallies import MAX_REJECTED_LISTED, Tally
from analytics.sessionizer.workspace import Workspace, replacing

BLOCK_BYTES = 16 * MEBIBYTE
# An archive is one split whatever its size, so hits are written out when they take this much room.
PIECE_BYTES = 32 * MEBIBYTE
ROW_BYTES = 48  # What a hit takes besides its text.
ODD_BATCH_LINES = 100_000
REJECTED_TEXT_LENGTH = 500


def map_split(options: Options, workspace: Workspace, number: int) -> None:
    reuse_freed_blocks()
    plan = Plan.load(workspace)
    tally = Tally()
    for piece, hits in enumerate(_pieces(plan.splits[number], options, tally)):
        for bucket, visitors in _combine(hits, plan.buckets):
            with replacing(workspace.hits(bucket, number, piece)) as temporary:
                visitors.write_ipc(temporary)
    tally.save(workspace.map_tally(number))


def _pieces(split: Split, options: Options, tally: Tally) -> Iterator[pl.DataFrame]:
    pending: list[pl.DataFrame] = []
    pending_bytes = 0
    log_format = format_of(split, options)
    skimmer = Skimmer(options) if is_plain_ncsa(split, options) else None
    for block in sources.blocks(split.source, split.start, split.stop, block_bytes=BLOCK_BYTES):
        for views in _page_views(block, log_format, skimmer, options, tally):
            pending.append(hits := _hits(views, options, tally))
            pending_bytes += hits.height * ROW_BYTES + int(hits.estimated_size())
        if pending_bytes >= PIECE_BYTES:
            yield pl.concat(pending)
            pending, pending_bytes = [], 0
    if pending:
        yield pl.concat(pending)


def _page_views(
    block: bytes, log_format: LogFormat, skimmer: Skimmer | None, options: Options, tally: Tally
) -> Iterator[pl.DataFrame]:
    """In the order of the lines. Every other line goes into the tally."""

    def read(lines: pl.DataFrame) -> pl.DataFrame:
        records = _readable(read_records(lines, log_format), lines, tally)
        views, filtered = cleaning.page_views(records, options)
        tally.filtered += filtered
        return views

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


def _hits(views: pl.DataFrame, options: Options, tally: Tally) -> pl.DataFrame:
    if options.clean == "standard":
        everyone, views = views.height, cleaning.without_robots(views)
        tally.filtered += Counter(robot=everyone - views.height)
    tally.totals.update(kept=views.height, not_utf8=cleaning.count_not_utf8(views))
    return cleaning.hits_of(views, options)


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


def _combine(hits: pl.DataFrame, buckets: int) -> Iterator[tuple[int, pl.DataFrame]]:
    """For each bucket, a row per visitor, with lists of their hits in the order of the lines."""
    visitors = hits.group_by("visitor").agg("time", "page", "referrer")
    # Polars' own hash may differ between two workers' versions or processors.
    hashes = pl.Series([zlib.crc32(name.encode()) for name in visitors["visitor"]], dtype=pl.Int64)
    # Buckets are ranges of the hash, so the output's order does not depend on their number.
    visitors = visitors.with_columns(hash=hashes, bucket=hashes * buckets // 2**32)
    for (bucket,), rows in visitors.partition_by("bucket", as_dict=True, include_key=False).items():
        yield bucket, rows
