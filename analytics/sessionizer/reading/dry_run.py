"""How the logs would be read, without reading them through."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from analytics.sessionizer import formats
from analytics.sessionizer.errors import SessionizerError
from analytics.sessionizer.formats.base import Rejection
from analytics.sessionizer.options import UNKNOWN_SITE, Options
from analytics.sessionizer.reading import doubts, site_finding, sources, survey
from analytics.sessionizer.reading.recognition import SAMPLE_BYTES, Log

LINES_SHOWN = 3
_SHOWN = ("time", "host", "client", "user", "method", "target", "status", "referrer", "agent")
_WIDTH = 200

_rejection = pl.col("rejection")


def describe(options: Options) -> Iterator[str]:
    logs = survey.logs_of(options)
    for log in logs:
        yield from _describe_log(log, options)
        yield ""
    yield from (
        f"{source.name}: empty"
        for source in map(sources.inspect, options.logs)
        if not any(sources.blocks(source, block_bytes=1))
    )
    records = site_finding.served(options)
    yield from doubts.about_reading(records, options)
    yield from _describe_site(records, options.site)


def _describe_site(records: pl.DataFrame, site: str) -> Iterator[str]:
    if site != UNKNOWN_SITE:
        yield f"Site: {site}, as given."
        yield from doubts.about_site(records, site)
        return
    try:
        yield site_finding.site_of(records)[1]
    except SessionizerError as error:
        yield str(error)


def _describe_log(log: Log, options: Options) -> Iterator[str]:
    lines = pl.concat(
        formats.line_batches(next(sources.blocks(log.source, block_bytes=SAMPLE_BYTES)))
    )
    records = formats.read_records(lines, formats.reader(log.log_format, options))
    records = records.with_columns(lines["text"]).filter(_rejection.ne_missing(Rejection.DIRECTIVE))
    read, unread = records.filter(_rejection.is_null()), records.filter(_rejection.is_not_null())
    yield f"{log.source.name}: {_format_name(log, read)}"
    yield f"  {read.height:,} of the first {records.height:,} lines can be read."
    time = pl.from_epoch("time", "us").dt.strftime("%Y-%m-%dT%H:%M:%S%.fZ")
    for record in read.head(LINES_SHOWN).with_columns(time).iter_rows(named=True):
        yield f"  line {record['line']}"
        yield from (
            f"    {name:<9}{_printable(record[name])}"
            for name in _SHOWN
            if record[name] not in (None, "")
        )
    for line, reason, text in unread.head(LINES_SHOWN).select("line", "rejection", "text").rows():
        yield f"  line {line} is rejected ({reason.replace('_', ' ')}): {_printable(text)}"


def _format_name(log: Log, read: pl.DataFrame) -> str:
    if log.log_format != formats.NCSA or read.is_empty():
        return log.log_format
    name = "combined" if read["referrer"].is_not_null().any() else "common"
    return f"{name}, with a virtual host" if read["host"].is_not_null().any() else name


def _printable(value: Any) -> str:
    """A stranger's control characters must not reach the terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in str(value)[:_WIDTH])
