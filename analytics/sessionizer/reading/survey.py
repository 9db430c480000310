"""A first look at the logs: their order, and how to share them out."""

import math
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from analytics.sessionizer import formats
from analytics.sessionizer.formats import w3c
from analytics.sessionizer.options import MEBIBYTE, Options
from analytics.sessionizer.plan import Plan, Split
from analytics.sessionizer.reading import sources
from analytics.sessionizer.reading.recognition import Log, recognise
from analytics.sessionizer.workspace import Workspace

SMALLEST_SPLIT, LARGEST_SPLIT = 8 * MEBIBYTE, 512 * MEBIBYTE
LOG_BYTES_PER_BUCKET = 256 * MEBIBYTE
MAX_BUCKETS = 1024
TYPICAL_EXPANSION = 15
_SCAN_BYTES = 4 * MEBIBYTE
_PROBES, _PROBE_BYTES = 100, 1024


def make_plan(options: Options, workspace: Workspace) -> None:
    logs = logs_of(options)
    for log in logs:
        _probe(log, options)
    split_bytes = options.split_bytes or _split_size(logs, options.workers)
    splits = [split for log in logs for split in splits_of(log, split_bytes)]
    Plan(splits, _bucket_count(logs, options.workers)).save(workspace)


def logs_of(options: Options) -> list[Log]:
    """Those that are not empty, in the order that breaks ties between hits."""
    # One file under two names is read once, under the same name in whatever order they came.
    paths = {sources.identity(path): path for path in sorted(options.logs)}.values()
    logs = [log for path in paths if (log := recognise(sources.inspect(path), options))]
    logs.sort(key=lambda log: (log.first_time, Path(log.source.path).name, log.source.path))
    return logs


def splits_of(log: Log, split_bytes: int) -> Iterator[Split]:
    if log.source.compressed:
        yield Split(log.source, log.log_format, 0, None)
        return
    directive = ""
    for start in range(0, log.source.size, split_bytes):
        stop = min(start + split_bytes, log.source.size)
        yield Split(log.source, log.log_format, start, stop, directive)
        if log.log_format == formats.W3C and stop < log.source.size:
            for block in sources.blocks(log.source, start, stop, block_bytes=_SCAN_BYTES):
                directive = [directive, *w3c.directives_in(block)][-1]


def _probe(log: Log, options: Options) -> None:
    """Refuses a large plain file that is nearly all junk, going by lines from all over it."""
    source = log.source
    # A W3C line cannot be read apart from its header.
    if source.compressed or source.size < SMALLEST_SPLIT or log.log_format == formats.W3C:
        return
    sample = b"".join(
        block
        for start in range(0, source.size, source.size // _PROBES)
        for block in sources.blocks(source, start, start + _PROBE_BYTES, block_bytes=_PROBE_BYTES)
    )
    lines = pl.concat(formats.line_batches(sample))
    rejections = formats.read_records(lines, formats.reader(log.log_format, options))["rejection"]
    scale = source.size // len(sample)
    sources.check_readable(source, lines.height * scale, rejections.count() * scale)


def _split_size(logs: list[Log], workers: int) -> int:
    """Few and even: each split learns the pages and visitors anew, and writes to every bucket."""
    size = sum(log.source.size for log in logs if not log.source.compressed)
    rounds = max(1, math.ceil(size / LARGEST_SPLIT / workers))
    return max(SMALLEST_SPLIT, math.ceil(size / rounds / workers))


def _bucket_count(logs: list[Log], workers: int) -> int:
    """Enough that a bucket fits in memory, and a multiple of the workers so that none idles."""
    size = sum(
        log.source.size * (TYPICAL_EXPANSION if log.source.compressed else 1) for log in logs
    )
    rounds = max(1, math.ceil(size / LOG_BYTES_PER_BUCKET / workers))
    return min(rounds * workers, MAX_BUCKETS)
