"""Blocks of bytes to records. A format is a `LogFormat` that `reader` knows by name."""

from collections.abc import Iterator

import polars as pl

from analytics.sessionizer.formats.base import RECORD, LogFormat, Rejection
from analytics.sessionizer.formats.custom import Custom
from analytics.sessionizer.formats.json_lines import JsonLines
from analytics.sessionizer.formats.ncsa import Ncsa
from analytics.sessionizer.formats.proxies import BehindProxies
from analytics.sessionizer.formats.w3c import W3c
from analytics.sessionizer.options import Options
from analytics.sessionizer.plan import Split
from analytics.sessionizer.reading.sources import MAX_LINE_BYTES

NCSA = "common or combined"
JSON = "JSON lines"
JSON_WITHOUT_REFERRERS = "JSON lines without referrers"
W3C = "W3C"
GIVEN = "as given"

# A block of very short lines would otherwise cost many times its size.
_BATCH_LINES = 100_000
_LIKE_AN_ARCHIVE = (b"\x1f", b"x", b"(")  # gzip, zlib, zstd


def format_of(split: Split, options: Options) -> LogFormat:
    """A reader for one split. Give it all the split's lines in order: it remembers headers."""
    return reader(split.log_format, options, split.directive)


def reader(name: str, options: Options, directive: str = "") -> LogFormat:
    log_format: LogFormat
    if name == W3C:
        log_format = W3c(directive)
    elif name == GIVEN:
        log_format = Custom(options.log_format or "")
    elif name == NCSA:
        log_format = Ncsa(finds_forwarded=bool(options.trusted_proxies))
    else:
        log_format = JsonLines(logs_referrers=name == JSON)
    if options.trusted_proxies:
        return BehindProxies(log_format, options.trusted_proxies)
    return log_format


def is_plain_ncsa(split: Split, options: Options) -> bool:
    return split.log_format == NCSA and not options.trusted_proxies


def line_batches(
    block: bytes, first_line: int = 1, size: int = _BATCH_LINES
) -> Iterator[pl.DataFrame]:
    """Frames of `line` and `text`. A byte that is not UTF-8 becomes `\\xHH`, as servers log it."""
    # A blank line in front keeps Polars from taking the first bytes for the start of an archive.
    padding = int(block.startswith(_LIKE_AN_ARCHIVE))
    block = b"\n" * padding + block
    try:
        lines = pl.read_lines(block, name="text")
    except pl.exceptions.ComputeError:
        lines = pl.read_lines(block.decode(errors="backslashreplace").encode(), name="text")
    for batch in lines.slice(padding).rechunk().iter_slices(size):
        yield batch.with_columns(line=pl.int_range(first_line, first_line + batch.height))
        first_line += batch.height


def read_records(lines: pl.DataFrame, log_format: LogFormat) -> pl.DataFrame:
    """One RECORD for each line, in the lines' order."""
    length = pl.col("text").str.len_bytes()
    unfit = (length == 0) | (length > MAX_LINE_BYTES)
    reason = pl.when(length == 0).then(pl.lit(Rejection.BLANK.value))
    refused = lines.filter(unfit).select(
        "line", rejection=reason.otherwise(pl.lit(Rejection.TOO_LONG.value))
    )
    records = log_format.parse(lines.filter(~unfit)).select(RECORD.names())
    if refused.height:
        records = pl.concat([records, refused], how="diagonal")
    return records if records["line"].is_sorted() else records.sort("line")
