"""The rows of a CSV or TSV file."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from django.utils.translation import gettext as _

from core.errors import Invalid
from core.tables.decoding import Decoded
from core.tables.formulas import restored
from core.tables.grids import MAX_COLUMNS, MAX_ROW_LENGTH

SEPARATORS = ",;\t|"
MAX_CELLS = 50_000_000
MAX_BROKEN_ROWS = 10_000
# A spreadsheet may save every column that it has, though most are empty.
SHEET_COLUMNS = 16_384


@dataclass
class Delimited:
    text: Decoded
    separator: str
    sheet: str = ""

    @property
    def line_count(self) -> int:
        return self.text.line_count

    def first_rows(self, count: int) -> Iterator[list[str]]:
        for number, line in enumerate(islice(self.text.lines(), count), start=1):
            if len(line) > MAX_ROW_LENGTH:
                raise self._too_long(number)
            try:
                cells = next(csv.reader([line], delimiter=self.separator, skipinitialspace=True))
            except csv.Error:
                cells = []
            yield [cell.strip() for cell in cells] if len(cells) <= MAX_COLUMNS else []

    def check(self, start: int, width: int) -> None:
        cell_count, broken = 0, []
        for line, cells in self._rows(start, width):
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
        for line, cells in self._rows(start, width):
            if isinstance(cells, str):
                yield line, cells
            elif any(cells):
                yield line, _plain(cells if any(cells[width:]) else cells[:width])

    def _rows(self, start: int, width: int) -> Iterator[tuple[int, list[str] | str]]:
        unread = islice(self.text.lines(), start, None)
        again: list[str] = []  # Lines to read once more, the next one last.
        taken: list[str] = []  # Those of the row that is being read.
        number, length = start + 1, 0
        may_read_again = 2 * self.text.file.size + 4 * MAX_ROW_LENGTH

        def lines() -> Iterator[str]:
            nonlocal length
            while line := again.pop() if again else next(unread, ""):
                if (length := length + len(line)) > MAX_ROW_LENGTH:
                    raise self._too_long(number)
                taken.append(line)
                yield line

        while True:
            try:
                for cells in csv.reader(
                    lines(), delimiter=self.separator, skipinitialspace=True, strict=True
                ):
                    yield number, cells
                    number, length = number + len(taken), 0
                    taken.clear()
                return
            except csv.Error as error:
                yield number, self._salvage(taken[0], width, error)
            # Go on from the next line, so that one stray quote swallows no other rows. With one on
            # every line, that would take time by the square of the file's length.
            if (may_read_again := may_read_again - length) < 0:
                message = _("%(file)s has too many unclosed quotation marks, as on line %(line)d.")
                raise self._refusal(message, number)
            again += reversed(taken[1:])
            number, length = number + 1, 0
            taken.clear()

    def _salvage(self, line: str, width: int, error: csv.Error) -> list[str] | str:
        if "field limit" in str(error):
            return _("A quotation mark is not closed, or a cell is over %(limit)s characters.") % {
                "limit": f"{csv.field_size_limit():,}"
            }
        # Quotes that are part of a title, from a program that did not escape them.
        cells = line.rstrip("\r\n").split(self.separator)
        if len(cells) == width and not any(map(_looks_quoted, cells)):
            return cells
        return _("A quotation mark is not closed, or is out of place.")

    def _too_long(self, line: int) -> Invalid:
        message = _("The row at line %(line)d of %(file)s is longer than %(limit)s characters.")
        return self._refusal(message, line, MAX_ROW_LENGTH)

    def _refusal(self, message: str, line: int, limit: int = 0) -> Invalid:
        return Invalid(message % {"file": self.text.file.name, "line": line, "limit": f"{limit:,}"})


def _does_not_fit(cells: list[str], width: int) -> bool:
    if len(cells) > width:
        return bool("".join(cells[width:]).strip(" \t\x00"))
    return len(cells) == 1 and width > 2 and bool(cells[0].strip())


def _plain(cells: list[str]) -> list[str]:
    # Exports of fixed width pad a cell with zeros.
    return [restored(cell.rstrip("\x00").strip()) for cell in cells]


def _looks_quoted(cell: str) -> bool:
    cell = cell.strip()
    return cell.count('"') % 2 == 1 or bool(re.fullmatch(r'"(?:[^"]|"")*+"', cell))
