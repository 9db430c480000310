"""Reads the rows of a CSV or TSV file, in whatever encoding it was saved."""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import chardet
from django.utils.translation import gettext as _

from core.errors import Invalid
from core.tables.cells import MAX_BYTES, MAX_COLUMNS, MAX_LINES, MAX_ROW_LENGTH, unescape_formula

SEPARATORS = ",;\t|"
MAX_CELLS = 50_000_000
MAX_BROKEN_ROWS = 10_000
# A spreadsheet may save every column that it has, though most are empty.
SHEET_COLUMNS = 16_384

NOT_TABLES = {b"\x1f\x8b": "gzip", b"%PDF": "PDF", b"\x89PNG": "PNG", b"\xff\xd8\xff": "JPEG"}
# What spreadsheets write. With fewer candidates, the detector does better on short files.
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
# A lone accent fits the rest as well as cp1252. These need two characters that are not ASCII.
EAST_ASIAN = ["cp932", "cp949", "gb18030", "big5"]
# These need a whole word.
OTHER_ALPHABETS = ["cp1251", "cp1255", "cp1256"]
# And these need thirty different words with an accent.
OTHER_LATIN_ENCODINGS = ["cp1250", "cp1254", "cp1257", "mac-roman"]
SAMPLE_BYTES = 100_000
CHUNK_BYTES = 2**20

# Stands for bytes that cannot be decoded. It is not U+FFFD, which a valid file may hold.
UNREADABLE = "\uffff"
codecs.register_error("mark-unreadable", lambda error: (UNREADABLE, error.end))


class SourceFile:
    """A file that is read again for each pass, so that its size costs no memory."""

    def __init__(self, path: Path, name: str = "") -> None:
        self.path, self.name = path, name or str(path)
        self._piped: bytes | None = None
        with self.open() as file:
            if path.is_file():
                self.size, self.start = path.stat().st_size, file.read(2000)
            else:  # A pipe can be read only once, so it is kept in memory.
                self._piped = file.read(MAX_BYTES + 1)
                self.size, self.start = len(self._piped), self._piped[:2000]
                self.check_size(MAX_BYTES)

    def check_size(self, limit: int) -> None:
        if self.size > limit:
            raise Invalid(
                _("%(file)s is larger than %(limit)d MB. Split it into parts.")
                % {"file": self.name, "limit": limit // 2**20}
            )

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        try:
            with self.path.open("rb") if self._piped is None else io.BytesIO(self._piped) as file:
                yield file
        except OSError as error:
            message = _("Cannot read %(file)s: %(reason)s.")
            raise Invalid(message % {"file": self.name, "reason": error.strerror}) from error

    def chunks(self) -> Iterator[bytes]:
        """Each ends with a whole line, unless that line is very long."""
        with self.open() as file:
            while chunk := file.read(CHUNK_BYTES) + file.readline(CHUNK_BYTES):
                yield chunk


class TextFile:
    def __init__(self, file: SourceFile, encoding: str | None) -> None:
        for start, kind in NOT_TABLES.items():
            if file.start.startswith(start):
                raise Invalid(
                    _("%(file)s is a %(kind)s file, not a table. Save it as CSV or xlsx.")
                    % {"file": file.name, "kind": kind}
                )
        self.file = file
        self.line_count = _count_lines(file)
        self.encoding = encoding or _detect_encoding(file)
        # Unicode is recognised for certain. Whoever imports a file is told about any other choice.
        self.is_guess = not encoding and not self.encoding.startswith("utf")

    def lines(self) -> Iterator[str]:
        """Bytes that cannot be decoded become UNREADABLE. An overlong line comes in pieces."""
        try:
            with (
                self.file.open() as file,
                io.TextIOWrapper(file, self.encoding, "mark-unreadable", newline="") as text,
            ):
                line = text.readline(MAX_ROW_LENGTH + 2).lstrip("\ufeff")
                while line:
                    # Old Windows programs end a file with Ctrl-Z, and a crash pads one with zeros.
                    if line := line.rstrip("\x1a\x00"):
                        yield line
                    line = text.readline(MAX_ROW_LENGTH + 1)
        except (LookupError, ValueError) as error:
            message = _("%(file)s cannot be read as %(encoding)s.")
            raise Invalid(message % {"file": self.file.name, "encoding": self.encoding}) from error


def _count_lines(file: SourceFile) -> int:
    feeds = returns = 0
    chunk = b""
    for chunk in file.chunks():
        feeds, returns = feeds + chunk.count(b"\n"), returns + chunk.count(b"\r")
    if max(feeds, returns) > MAX_LINES:
        raise Invalid(
            _("%(file)s has more than %(limit)s lines. Split it into parts.")
            % {"file": file.name, "limit": f"{MAX_LINES:,}"}
        )
    return max(feeds, returns) + (not chunk.endswith((b"\n", b"\r")))


def _detect_encoding(file: SourceFile) -> str:
    sample = _sample(file)
    accented = {word for word in re.split(rb"[^A-Za-z\x80-\xff]", sample) if not word.isascii()}
    candidates = ENCODINGS + (OTHER_LATIN_ENCODINGS if len(accented) >= 30 else [])
    candidates += EAST_ASIAN if re.search(rb"[\x80-\xff].?[\x80-\xff]", sample) else []
    candidates += OTHER_ALPHABETS if re.search(rb"[\x80-\xff]{3}", sample) else []
    found = chardet.detect(sample, include_encodings=candidates)["encoding"]
    encoding = codecs.lookup(found or "utf-8").name
    # One damaged byte makes the detector rule UTF-8 out, which would garble every other row.
    text = sample.decode(errors="mark-unreadable")
    non_ascii = len(text) - len(text.encode("ascii", errors="ignore"))
    is_mostly_utf8 = text.count(UNREADABLE) <= non_ascii / 3
    return "utf-8" if is_mostly_utf8 and not encoding.startswith("utf") else encoding


def _sample(file: SourceFile) -> bytes:
    """The lines that tell encodings apart. In a long file, the first of them may come late."""
    if b"\x00" in file.start[:4] or file.start[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        return file.start  # UTF-16 cannot be split into lines as bytes, and its start is enough.
    sample = b""
    for chunk in file.chunks():
        sample += b"".join(line for line in chunk.splitlines(keepends=True) if not line.isascii())
        if len(sample) > SAMPLE_BYTES:
            break
    return sample.replace(b"\x00", b"")  # Padding would look like UTF-16.


@dataclass
class Delimited:
    """A text file, read with one of the possible separators."""

    text: TextFile
    separator: str
    sheet: str = ""

    @property
    def line_count(self) -> int:
        return self.text.line_count

    def first_rows(self, count: int) -> Iterator[list[str]]:
        """Each line by itself, as a possible header. One with too many columns has no cells."""
        for number, line in enumerate(islice(self.text.lines(), count), start=1):
            if len(line) > MAX_ROW_LENGTH:
                raise self._too_long(number)
            try:
                cells = next(csv.reader([line], delimiter=self.separator, skipinitialspace=True))
            except csv.Error:
                cells = []
            yield [cell.strip() for cell in cells] if len(cells) <= MAX_COLUMNS else []

    def check_limits(self, start: int, width: int) -> None:
        """Reads the whole file once, so that no import is refused half way through."""
        cell_count, broken = 0, []
        for line, cells in self._parse(start, width):
            if isinstance(cells, str) or _does_not_fit(cells, width):
                broken.append(line)
            if not isinstance(cells, str):
                cell_count += len(cells)
                if len(cells) > SHEET_COLUMNS:
                    message = _("Line %(line)d of %(file)s has more than %(limit)s cells.")
                    raise self._refusal(message, line, SHEET_COLUMNS)
            if cell_count > MAX_CELLS:
                message = _(
                    "%(file)s has more than %(limit)s cells, counting the empty ones. "
                    "Split it into parts."
                )
                raise self._refusal(message, line, MAX_CELLS)
            if len(broken) > MAX_BROKEN_ROWS:
                message = _(
                    "More than %(limit)s rows of %(file)s do not fit its header. "
                    "Check the quotation marks and separators, from line %(line)d."
                )
                raise self._refusal(message, broken[0], MAX_BROKEN_ROWS)

    def records(self, start: int, width: int) -> Iterator[tuple[int, list[str] | str]]:
        """After `start` lines: each row's line number, with its cells or why it has none."""
        for line, cells in self._parse(start, width):
            if isinstance(cells, str):
                yield line, cells
            elif any(cells):
                used = cells if any(cells[width:]) else cells[:width]
                # Exports of fixed width pad a cell with zeros.
                yield line, [unescape_formula(cell.rstrip("\x00").strip()) for cell in used]

    def _parse(self, start: int, width: int) -> Iterator[tuple[int, list[str] | str]]:
        number, length = start + 1, 0  # The first line of the current row, and the row's length.
        line = ""

        def lines() -> Iterator[str]:
            nonlocal length, line
            for line in islice(self.text.lines(), start, None):
                if (length := length + len(line)) > MAX_ROW_LENGTH:
                    raise self._too_long(number)
                yield line

        reader = csv.reader(lines(), delimiter=self.separator, skipinitialspace=True, strict=True)
        while True:
            try:
                yield number, next(reader)
            except StopIteration:
                return
            except csv.Error as error:
                limit = csv.field_size_limit()
                if start + reader.line_num > number:  # It may have swallowed other rows.
                    message = _(
                        "The row at line %(line)d of %(file)s has an unclosed quotation mark, "
                        "or a cell over %(limit)s characters. Correct it and try again."
                    )
                    raise self._refusal(message, number, limit) from error
                if "field limit" in str(error):
                    yield (
                        number,
                        _("A cell is over %(limit)s characters.") % {"limit": f"{limit:,}"},
                    )
                elif "expected after" in str(error) and line.count(self.separator) == width - 1:
                    # A file that quotes no cells, and a title that starts with a quotation.
                    yield number, line.rstrip("\r\n").split(self.separator)
                else:
                    yield number, _("A quotation mark is not closed, or is out of place.")
            number, length = start + reader.line_num + 1, 0

    def _too_long(self, line: int) -> Invalid:
        message = _("The row at line %(line)d of %(file)s is longer than %(limit)s characters.")
        return self._refusal(message, line, MAX_ROW_LENGTH)

    def _refusal(self, message: str, line: int, limit: int) -> Invalid:
        return Invalid(message % {"file": self.text.file.name, "line": line, "limit": f"{limit:,}"})


def _does_not_fit(cells: list[str], width: int) -> bool:
    if len(cells) > width:
        return bool("".join(cells[width:]).strip(" \t\x00"))
    return len(cells) == 1 and width > 2 and bool(cells[0].strip())
