"""The prepare stage: orders the logs, divides them into splits and chooses the bucket count."""

import math
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from analytics.sessionizer import sources
from analytics.sessionizer.formats import registry, w3c
from analytics.sessionizer.formats.registry import Log, detect_format
from analytics.sessionizer.options import MEBIBYTE, Options
from analytics.sessionizer.workspace import Plan, Split, Workspace

SMALLEST_SPLIT, LARGEST_SPLIT = 8 * MEBIBYTE, 1024 * MEBIBYTE
LOG_BYTES_PER_BUCKET = 256 * MEBIBYTE
MAX_BUCKETS = 1024
_SCAN_BYTES = 4 * MEBIBYTE
_PROBES, _PROBE_BYTES = 100, 1024


def make_plan(options: Options, workspace: Workspace) -> None:
    logs = detect_logs(options)
    for log in logs:
        _check_not_junk(log, options)
    split_bytes = options.split_bytes or _split_size(logs, options.workers)
    splits = [split for log in logs for split in split_log(log, split_bytes)]
    Plan(splits, _bucket_count(logs, options.workers)).save(workspace)


def detect_logs(options: Options) -> list[Log]:
    """The logs that are not empty, with their formats, in the order that breaks ties in time."""
    # A file with two names is read once. Sorting makes the choice of name repeatable.
    paths = {sources.file_identity(path): path for path in sorted(options.logs)}.values()
    logs = [log for path in paths if (log := detect_format(sources.inspect(path), options))]
    logs.sort(key=lambda log: (log.first_time, Path(log.source.path).name, log.source.path))
    return logs


def split_log(log: Log, split_bytes: int) -> Iterator[Split]:
    if log.source.compressed:
        yield Split(log.source, log.log_format, 0, None, "", log.logs_agents)
        return
    directive = ""
    for start in range(0, log.source.size, split_bytes):
        stop = min(start + split_bytes, log.source.size)
        yield Split(log.source, log.log_format, start, stop, directive, log.logs_agents)
        if log.log_format == registry.W3C and stop < log.source.size:
            for block in sources.read_blocks(log.source, start, stop, block_bytes=_SCAN_BYTES):
                directive = [directive, *w3c.directives_in(block)][-1]


def _check_not_junk(log: Log, options: Options) -> None:
    """Refuse a large plain file if nearly all lines sampled from across it are rejected."""
    source = log.source
    # A W3C line cannot be read apart from its header.
    if source.compressed or source.size < SMALLEST_SPLIT or log.log_format == registry.W3C:
        return
    sample = b"".join(
        block
        for start in range(0, source.size, source.size // _PROBES)
        for block in sources.read_blocks(
            source, start, start + _PROBE_BYTES, block_bytes=_PROBE_BYTES
        )
    )
    lines = pl.concat(registry.line_batches(sample))
    rejections = registry.read_records(lines, registry.make_parser(log.log_format, options))[
        "rejection"
    ]
    scale = source.size // len(sample)
    sources.check_readable(source, lines.height * scale, rejections.count() * scale)


def _split_size(logs: list[Log], workers: int) -> int:
    """Splits are few and equal, because each rebuilds its caches and writes to every bucket."""
    size = sum(log.source.size for log in logs if not log.source.compressed)
    rounds = max(1, math.ceil(size / LARGEST_SPLIT / workers))
    return max(SMALLEST_SPLIT, math.ceil(size / rounds / workers))


def _bucket_count(logs: list[Log], workers: int) -> int:
    """Enough that a bucket fits in memory, and a multiple of the workers so that none idles."""
    size = sum(log.source.text_bytes for log in logs)
    rounds = max(1, math.ceil(size / LOG_BYTES_PER_BUCKET / workers))
    return min(rounds * workers, MAX_BUCKETS)
