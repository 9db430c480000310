"""Which format a file is in, judged by its first lines."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from analytics.sessionizer import formats
from analytics.sessionizer.errors import NotALog
from analytics.sessionizer.formats import ncsa_line, w3c
from analytics.sessionizer.formats.base import Rejection
from analytics.sessionizer.options import MEBIBYTE, Options
from analytics.sessionizer.reading import sources
from analytics.sessionizer.reading.sources import Source

SAMPLE_BYTES = MEBIBYTE
GLANCE_BYTES = 8 * 1024

# What a sample must hold for a format to be worth trying.
_SIGNS = {
    formats.NCSA: re.compile(rf"\[{ncsa_line.STAMP}\]".encode()),
    formats.JSON_WITHOUT_REFERRERS: re.compile(rb'\{\s*"'),
    formats.W3C: re.compile(w3c.FIELDS_MARK.encode()),
}
_JSON_ARRAY = re.compile(rb"\s*\[\s*\{")
_TAR_MARK = slice(257, 262)

_rejection = pl.col("rejection")


class Log(NamedTuple):
    source: Source
    log_format: str
    first_time: int


def recognise(source: Source, options: Options) -> Log | None:
    """None for an empty file. Raises NotALog."""
    glance = _beginning(source, GLANCE_BYTES)
    if not glance:
        return None
    if glance[_TAR_MARK] == b"ustar" and b"\0" in glance[:100]:
        raise NotALog(f"{source.name} is a tar archive; unpack it first.")
    if options.log_format is None and _SIGNS[formats.NCSA].search(glance):
        records = _records(glance, formats.NCSA, options)
        if 2 * len(_times(records)) > records.height:
            return Log(source, formats.NCSA, _times(records)[0])
    sample = _beginning(source, SAMPLE_BYTES)
    if sample.removeprefix(b"\xef\xbb\xbf").strip() == b"":
        return Log(source, formats.NCSA, 0)
    if b"\r" in sample.strip() and b"\n" not in sample.strip():
        raise NotALog(f"{source.name} ends its lines with CR alone; use LF or CRLF.")
    readings = dict(_readings(sample, options))
    best = max(readings, key=lambda name: _evidence(readings[name]), default=None)
    if best is None or not _is_log(readings[best]):
        raise NotALog(f"{source.name} {_fault(sample, readings, options)}")
    if best == formats.JSON_WITHOUT_REFERRERS and readings[best]["referrer"].is_not_null().any():
        return Log(source, formats.JSON, _first_time(readings[best]))
    return Log(source, best, _first_time(readings[best]))


def _beginning(source: Source, size: int) -> bytes:
    return next(sources.blocks(source, block_bytes=size), b"")


def _readings(sample: bytes, options: Options) -> Iterator[tuple[str, pl.DataFrame]]:
    if options.log_format is not None:
        records = _records(sample, formats.GIVEN, options)
        yield formats.GIVEN, records
        if len(_times(records)):
            return
    for name, sign in _SIGNS.items():
        if sign.search(sample):
            yield name, _records(sample, name, options)


def _records(sample: bytes, name: str, options: Options) -> pl.DataFrame:
    lines = pl.concat(formats.line_batches(sample))
    return formats.read_records(lines, formats.reader(name, options))


def _times(records: pl.DataFrame) -> pl.Series:
    return records.filter(_rejection.is_null())["time"]


def _first_time(records: pl.DataFrame) -> int:
    return next(iter(_times(records)), 0)


def _evidence(records: pl.DataFrame) -> tuple[int, bool]:
    return len(_times(records)), _is_log(records)


def _is_log(records: pl.DataFrame) -> bool:
    """A quiet day may leave nothing but headers, or a scanner's garbled requests."""
    harmless = [Rejection.DIRECTIVE.value, Rejection.BAD_REQUEST.value, Rejection.BLANK.value]
    return records["rejection"].has_nulls() or records["rejection"].is_in(harmless).all()


def _fault(sample: bytes, readings: dict[str, pl.DataFrame], options: Options) -> str:
    if _JSON_ARRAY.match(sample):
        return "is a JSON array; a log has one object on each line, as `jq -c '.[]'` writes."
    directives = w3c.directives_in(sample)
    if directives and (need := w3c.lacking(directives[0])):
        return f"is a W3C log whose #Fields line has no field for the {need}."
    beginning = f"It begins: {sample.strip().splitlines()[0][:120].decode(errors='replace')!r}"
    if any((records["rejection"] == Rejection.BAD_TIME).any() for records in readings.values()):
        return f"has times that cannot be read. {beginning}"
    if options.log_format is not None:
        return f"is not a log in the given format, or in a known one. {beginning}"
    return (
        "is not a log in a known format (common, combined, JSON lines, W3C); "
        f"for another, give --log-format. {beginning}"
    )
