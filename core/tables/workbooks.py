"""The rows of an xlsx, xls or ods workbook."""

import json
import signal
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from django.utils.translation import gettext as _

from core.errors import Invalid
from core.tables import workbook_process
from core.tables.cells import MAX_COLUMNS, Number

ZIP, COMPOUND_FILE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
MAX_SECONDS = 90


@dataclass
class Sheet:
    """Offers what `Delimited` does. The limits were applied as it was unpacked."""

    sheet: str
    lines: list[str] = field(default_factory=list)
    separator: str = ""

    @property
    def line_count(self) -> int:
        return len(self.lines)

    def first_rows(self, count: int) -> Iterator[list[str]]:
        for cells in map(_cells, self.lines[:count]):
            yield cells if len(cells) <= MAX_COLUMNS else []

    def records(self, start: int, width: int) -> Iterator[tuple[int, list[str] | str]]:
        for index in range(start, len(self.lines)):
            if self.lines[index]:
                yield index + 1, _cells(self.lines[index])


def _cells(line: str) -> list[str]:
    return [_as_text(value) for value in json.loads(line or "[]")]


def _as_text(value: str | bool | float) -> str:
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, bool):
        return str(value).upper()
    # The 15 digits that a spreadsheet shows, and never an exponent: it may be an ISBN.
    return Number(f"{Decimal(f'{value:.15g}'):f}")


def is_workbook(data: bytes) -> bool:
    """Judged by its content, since a file's extension is often wrong."""
    return data.startswith((ZIP, COMPOUND_FILE))


def read_sheets(path: Path, name: str) -> list[Sheet]:
    """The sheets that are not hidden."""
    sheets: list[Sheet] = []
    with TemporaryFile("w+", encoding="utf-8") as output:
        if status := _unpack(path, output):
            raise Invalid(_explanation(status) % {"file": name})
        output.seek(0)
        for line in output:
            if line.startswith('"'):
                sheets.append(Sheet(json.loads(line)))
            else:
                sheets[-1].lines.append(line.removesuffix("\n"))
    return sheets


def _unpack(path: Path, output: IO[str]) -> int:
    try:
        return subprocess.run(
            [sys.executable, "-X", "utf8", "-m", workbook_process.__name__, path.resolve()],
            cwd=Path(__file__).parents[2],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.DEVNULL,
            timeout=MAX_SECONDS,
        ).returncode
    except subprocess.TimeoutExpired:
        return workbook_process.TOO_LARGE


def _explanation(status: int) -> str:
    if status == workbook_process.LOCKED:
        return _("%(file)s is protected by a password. Save a copy without one.")
    if status in (workbook_process.TOO_LARGE, -signal.SIGABRT):
        return _(
            "%(file)s is too large a workbook. Delete any stray cells far from the table, "
            "split it into parts, or save it as CSV."
        )
    return _("%(file)s is damaged or locked, or is not a workbook. Save it again, as xlsx.")
