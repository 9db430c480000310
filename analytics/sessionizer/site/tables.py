"""Tables that people supply, as Parquet or as CSV in the ways that spreadsheets save it."""

import codecs
import csv
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import polars as pl

from analytics.sessionizer.errors import SessionizerError
from analytics.sessionizer.reading import sources

_SEPARATORS = ",;\t|"
_LINES_ABOVE_HEADER = 20
_HEAD_BYTES = 64 * 1024
_GZIP_MARK = b"\x1f\x8b"
_FAULTS = (pl.exceptions.PolarsError, OSError, EOFError, zlib.error, UnicodeError, csv.Error)


@contextmanager
def open_table(
    path: Path, columns: tuple[str, str], optional: tuple[str, ...] = ()
) -> Iterator[pl.LazyFrame]:
    """The columns as trimmed text, null where blank. Faults met while collecting name the file."""
    try:
        table = (
            pl.scan_parquet(path, glob=False)
            if path.suffix == ".parquet"
            else _scan_csv(path, columns)
        )
        headings = {_plain(heading): heading for heading in table.collect_schema()}
        if not set(columns) <= set(headings):
            raise _no_header(path, columns)
        text = {
            column: pl.selectors.by_name(headings[column]).cast(pl.String).str.strip_chars()
            for column in (*columns, *optional)
            if column in headings
        }
        yield (
            table.select(**text)
            .select(pl.when(pl.col(column) != "").then(column) for column in text)
            .filter(pl.any_horizontal(pl.all().is_not_null()))
        )
    except _FAULTS as error:
        raise SessionizerError(f"Cannot read {path}: {_cause(error)}.") from error


def find_table(folder: Path, name: str) -> Path:
    if not folder.is_dir():
        raise SessionizerError(f"The topology {folder} is not a folder.")
    found = [path for kind in ("parquet", "csv") if (path := folder / f"{name}.{kind}").is_file()]
    if len(found) != 1:
        raise SessionizerError(
            f"The topology {folder} needs exactly one of {name}.csv and {name}.parquet."
        )
    return found[0]


def _scan_csv(path: Path, columns: tuple[str, str]) -> pl.LazyFrame:
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    source: Path | bytes = path
    if head.startswith(_GZIP_MARK):
        sources.check_whole_archive(sources.inspect(str(path)))
        source = gzip.decompress(path.read_bytes())
        head = source[:_HEAD_BYTES]
    is_utf16 = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if is_utf16 or b"\n" not in head:
        # Polars reads neither UTF-16 nor lines that end in a bare carriage return.
        whole = io.BytesIO(source if isinstance(source, bytes) else path.read_bytes())
        source = io.TextIOWrapper(whole, "utf-16" if is_utf16 else "utf-8").read().encode()
        head = source[:_HEAD_BYTES]
    lines = head.decode("utf-8-sig", errors="replace").split("\n")
    for above, line in enumerate(islice(lines, _LINES_ABOVE_HEADER)):
        for separator in _SEPARATORS:
            headings = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            if set(columns) <= {_plain(heading) for heading in headings}:
                return pl.scan_csv(
                    source, separator=separator, skip_lines=above, infer_schema=False, glob=False
                )
    raise _no_header(path, columns)


def _plain(heading: str) -> str:
    return heading.strip().strip('"').lower()


def _no_header(path: Path, columns: tuple[str, str]) -> SessionizerError:
    return SessionizerError(f"{path} needs the columns {' and '.join(columns)}.")


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.lower()
    message = str(error).strip().partition("\n")[0].rstrip(".")
    if "utf-8" in message.lower() or "utf8" in message.lower():
        return "it is not UTF-8; save it as UTF-8"
    if "more fields" in message:
        return "a row has more cells than the header; put quotes round a page that holds a comma"
    return message
