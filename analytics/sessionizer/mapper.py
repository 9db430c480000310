"""The map stage: parses and cleans one split, and partitions its hits into buckets by visitor."""

import zlib
from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from analytics.sessionizer import sources
from analytics.sessionizer.allocator import reuse_freed_blocks
from analytics.sessionizer.encoder import HitEncoder
from analytics.sessionizer.formats.base import LogFormat, Rejection
from analytics.sessionizer.formats.registry import line_batches, make_parser, read_records
from analytics.sessionizer.hits import NAMED, NEGATIVES, stable_order
from analytics.sessionizer.options import MEBIBYTE, Options
from analytics.sessionizer.workspace import (
    MAX_REJECTED_LISTED,
    Plan,
    Split,
    Tally,
    Workspace,
    atomic_path,
)

if TYPE_CHECKING:
    from analytics.sessionizer.repeats import RepeatReader

# The scanner takes longer to load than the parser takes to read less than this.
SCAN_FROM_BYTES = 24 * MEBIBYTE
# Each block costs about 80 calls to Polars, so they are as large as glibc will reuse: under 32 MiB.
BLOCK_BYTES = 30 * MEBIBYTE
# An archive is one split whatever its size, so hits are written out when they take this much room.
PIECE_BYTES = 32 * MEBIBYTE
REJECTED_TEXT_LENGTH = 500


def map_split(options: Options, workspace: Workspace, number: int) -> None:
    reuse_freed_blocks()
    plan = Plan.load(workspace)
    tally = Tally()
    for piece, (hits, encoder) in enumerate(_pieces(plan.splits[number], options, tally)):
        names = encoder.visitors.names_from(0), encoder.pages.names_from(0)
        for bucket, combined in partition_hits(hits, *names, plan.buckets):
            with atomic_path(workspace.hits(bucket, number, piece)) as temporary:
                combined.write_ipc(temporary)
    tally.save(workspace.map_tally(number))


def _pieces(
    split: Split, options: Options, tally: Tally
) -> Iterator[tuple[pl.DataFrame, HitEncoder]]:
    """The split's hits in pieces of about PIECE_BYTES, each with the encoder of its numbers."""
    log_format = make_parser(split.log_format, options, split.directive)
    blocks = sources.read_blocks(split.source, split.start, split.stop, block_bytes=BLOCK_BYTES)
    if split.source.compressed:
        blocks = sources.read_ahead(blocks)
    has_more = True
    while has_more:
        encoder = HitEncoder(options, tally, logs_agents=split.logs_agents)
        repeats, pending = _repeat_reader(split, log_format, encoder), list[pl.DataFrame]()
        for block in blocks:
            pending += _block_hits(block, split, log_format, repeats, encoder, tally)
            del block  # So that the next one is read into the same memory.
            size = sum(hits.estimated_size() for hits in pending)
            if size + encoder.pages.size + encoder.visitors.size >= PIECE_BYTES:
                break
        else:
            has_more = False
        if pending:
            yield pl.concat(pending), encoder


def _repeat_reader(
    split: Split, log_format: LogFormat, encoder: HitEncoder
) -> "RepeatReader | None":
    if split.text_bytes < SCAN_FROM_BYTES:
        return None
    from analytics.sessionizer.repeats import RepeatReader  # Loads Numba.

    return RepeatReader(log_format, encoder)


def _block_hits(
    block: bytes,
    split: Split,
    log_format: LogFormat,
    repeats: "RepeatReader | None",
    encoder: HitEncoder,
    tally: Tally,
) -> list[pl.DataFrame]:
    """A block's hits, in line order. Every other line is counted in the tally."""
    first_line = tally.totals["lines"] + 1
    found = []
    scanned = repeats.scan(block) if repeats else None
    if scanned and len(scanned.known):
        tally.totals["lines"] += len(scanned.known)
        found.append(encoder.hits(scanned.read, scanned.known))
    for lines in scanned.others if scanned else line_batches(block, first_line=0):
        tally.totals["lines"] += lines.height
        lines = lines.with_columns(pl.col("line") + first_line)
        records = _readable(read_records(lines, log_format), lines, tally)
        hits, kept = encoder.hits(encoder.reader_of(records), np.arange(records.height))
        found.append((hits, records["line"].to_numpy()[kept] - first_line))
        if split.source.compressed:  # The planner has already checked a plain file.
            sources.check_readable(split.source, tally.totals["lines"], tally.rejected.total())
    parts, positions = zip(*found, strict=True)
    if scanned and len(found) > 1:
        return [pl.concat(parts)[np.argsort(np.concatenate(positions), kind="stable")]]
    return list(parts)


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


def partition_hits(
    hits: pl.DataFrame, visitor_names: pl.Series, page_names: pl.Series, buckets: int
) -> Iterator[tuple[int, pl.DataFrame]]:
    """Group the hits by visitor, and yield one row of lists for each bucket.

    Each `visitor` has a `hash`, and the next `count` of the hits, in the order of the lines. A hit
    has a `time`, and its NAMED columns are positions in `page_names`.
    """
    visitor, time, *named = (hits[name].to_numpy() for name in ("visitor", "time", *NAMED))
    counts = np.bincount(visitor)
    seen = np.flatnonzero(counts)
    # Polars' own hash may differ between two workers' versions or processors.
    encoded = visitor_names.gather(seen).cast(pl.Binary).to_list()
    hashes = np.fromiter(map(zlib.crc32, encoded), np.int64)
    # Buckets are ranges of the hash, so the output's order does not depend on their number.
    by_hash = np.argsort(hashes)
    seen, hashes = seen[by_hash], hashes[by_hash]
    bounds = np.searchsorted(hashes * buckets >> 32, np.arange(buckets + 1))
    rank = np.empty(len(counts), np.int32)
    rank[seen] = np.arange(len(seen))
    order, starts = stable_order(rank[visitor]), np.append(0, np.cumsum(counts[seen]))
    renumbered = np.append(np.empty(len(page_names), np.int32), NEGATIVES)
    for bucket, (first, stop) in enumerate(pairwise(bounds)):
        if first == stop:
            continue
        rows = order[starts[first] : starts[stop]]
        numbers = {name: column[rows] for name, column in zip(NAMED, named, strict=True)}
        is_used = np.zeros(len(renumbered), np.bool_)
        for column in numbers.values():
            is_used[column] = True
        used = np.flatnonzero(is_used[: len(page_names)])
        renumbered[used] = np.arange(len(used))
        lists = {
            "visitor": visitor_names.gather(seen[first:stop]),
            "hash": hashes[first:stop],
            "count": counts[seen[first:stop]],
            "time": time[rows],
            **{name: renumbered[column] for name, column in numbers.items()},
            "page_names": page_names.gather(used),
        }
        yield bucket, pl.DataFrame({name: [pl.Series(values)] for name, values in lists.items()})
