"""A first look at the logs: their formats, their order, and how to share them out."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import polars as pl

from analytics.sessionizer import sources
from analytics.sessionizer.errors import SessionizerError
from analytics.sessionizer.formats import FORMATS, line_batches, read_records
from analytics.sessionizer.options import MEBIBYTE, Options
from analytics.sessionizer.plan import Plan, Split
from analytics.sessionizer.sources import Source
from analytics.sessionizer.workspace import Workspace

SAMPLE_BYTES = MEBIBYTE
LOG_BYTES_PER_BUCKET = 128 * MEBIBYTE
MAX_BUCKETS = 1024
TYPICAL_EXPANSION = 15


class Log(NamedTuple):
    source: Source
    log_format: str
    first_time: int


def make_plan(options: Options, workspace: Workspace) -> None:
    # One file under two names is read once, under the same name in whatever order they came.
    paths = {Path(path).resolve(): path for path in sorted(options.logs)}.values()
    logs = [log for path in paths if (log := _recognise(sources.inspect(path)))]
    logs.sort(key=lambda log: (log.first_time, Path(log.source.path).name, log.source.path))
    splits = [split for log in logs for split in _splits(log, options.split_bytes)]
    Plan(splits, _bucket_count(logs, options.workers)).save(workspace)


def _recognise(source: Source) -> Log | None:
    """The format that reads most of the file's first lines. None for an empty file."""
    sample = next(sources.blocks(source, block_bytes=SAMPLE_BYTES), b"")
    if not sample:
        return None
    lines = pl.concat(line_batches(sample))
    times = {
        name: read_records(lines, log_format).filter(pl.col("rejection").is_null())["time"]
        for name, log_format in FORMATS.items()
    }
    best = max(times, key=lambda name: len(times[name]))
    if len(times[best]):
        return Log(source, best, times[best][0])
    if sample.isspace():
        return Log(source, best, 0)
    if b"\r" in sample and b"\n" not in sample:
        raise SessionizerError(f"{source.path} ends its lines with CR alone; use LF or CRLF.")
    raise SessionizerError(
        f"{source.path} is not a log in a known format ({', '.join(FORMATS)}). "
        f"It begins: {lines['text'][0][:80]!r}"
    )


def _splits(log: Log, split_bytes: int) -> Iterator[Split]:
    if log.source.compressed:
        yield Split(log.source, log.log_format, 0, None)
        return
    for start in range(0, log.source.size, split_bytes):
        yield Split(log.source, log.log_format, start, min(start + split_bytes, log.source.size))


def _bucket_count(logs: list[Log], workers: int) -> int:
    """Enough that a bucket fits in memory, and a multiple of the workers so that none idles."""
    size = sum(
        log.source.size * (TYPICAL_EXPANSION if log.source.compressed else 1) for log in logs
    )
    rounds = max(1, math.ceil(size / LOG_BYTES_PER_BUCKET / workers))
    return min(rounds * workers, MAX_BUCKETS)
