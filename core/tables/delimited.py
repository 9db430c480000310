"""The rows of a CSV or TSV file."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass

from django.utils.translation import gettext as _

from core.tables.formulas import restored

SEPARATORS = ",;\t|"


@dataclass
class Delimited:
    lines: list[str]
    separator: str
    sheet: str = ""

    def cells_of(self, line: str) -> list[str]:
        try:
            cells = next(csv.reader([line], delimiter=self.separator, skipinitialspace=True), [])
        except csv.Error:
            return []
        return [cell.strip() for cell in cells]

    def records(self, start: int, width: int) -> Iterator[tuple[int, list[str] | str]]:
        index = start
        while index < len(self.lines):
            rest = (self.lines[at] for at in range(index, len(self.lines)))
            reader = csv.reader(rest, delimiter=self.separator, skipinitialspace=True, strict=True)
            start = index
            try:
                for cells in reader:
                    yield index + 1, _plain(cells)
                    index = start + reader.line_num
            except csv.Error as error:
                # Go on from the next line, so that one stray quote swallows no other rows.
                yield index + 1, self._salvage(self.lines[index], width, error)
                index += 1

    def _salvage(self, line: str, width: int, error: csv.Error) -> list[str] | str:
        if "field limit" in str(error):
            return _("A quotation mark is not closed, or a cell is over %(limit)s characters.") % {
                "limit": f"{csv.field_size_limit():,}"
            }
        # Quotes that are part of a title, from a program that did not escape them.
        cells = line.rstrip("\r\n").split(self.separator)
        if len(cells) == width and not any(map(_looks_quoted, cells)):
            return _plain(cells)
        return _("A quotation mark is not closed, or is out of place.")


def _plain(cells: list[str]) -> list[str]:
    # Exports of fixed width pad a cell with zeros.
    return [restored(cell.rstrip("\x00").strip()) for cell in cells]


def _looks_quoted(cell: str) -> bool:
    cell = cell.strip()
    return cell.count('"') % 2 == 1 or bool(re.fullmatch(r'"(?:[^"]|"")*+"', cell))
