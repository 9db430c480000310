"""Reads a CSV or TSV file as people save it: any usual separator, under a title or not."""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from core.errors import Invalid
from core.tables.decoding import UNREADABLE, decode_file
from core.text import caseless

SEPARATORS = ",;\t|"
HEADER_WITHIN_LINES = 30
MAX_COLUMNS = 1000


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]
    problem: str = ""  # If set, the row could not be read and `cells` is empty.


class Table:
    """`columns` gives each field the headings it may have, the preferred one first."""

    def __init__(
        self, path: Path, columns: Mapping[str, Sequence[str]], *, encoding: str | None = None
    ) -> None:
        decoded = decode_file(path, encoding)
        if not decoded.text.strip():
            raise Invalid(f"{path} is empty.")
        self.path = path
        self.guessed_encoding = decoded.encoding if decoded.is_guess else None
        self.lines = io.StringIO(decoded.text, newline="").readlines()
        self._header_index, self.separator, self._headings = self._find_header(columns)
        self.positions = _positions(self._headings, columns)
        self.ignored = [
            heading
            for position, heading in enumerate(self._headings)
            if heading and position not in self.positions.values()
        ]
        for position in self.positions.values():
            if self._headings.count(heading := self._headings[position]) > 1:
                raise Invalid(f"{path} has two columns called {heading!r}. Remove or rename one.")

    def _find_header(self, columns: Mapping[str, Sequence[str]]) -> tuple[int, str, list[str]]:
        candidates = [
            (index, separator, _headings(line, separator))
            for index, line in enumerate(self.lines[:HEADER_WITHIN_LINES])
            for separator in SEPARATORS
        ]
        best = max(candidates, key=lambda found: len(_positions(found[2], columns)))
        if not _positions(best[2], columns):
            raise Invalid(
                f"{self.path} has no header row within its first {HEADER_WITHIN_LINES} lines. "
                f"It needs one that names columns such as {', '.join(islice(columns, 4))}."
            )
        return best

    def __iter__(self) -> Iterator[Row]:
        for line, cells in self._records():
            if isinstance(cells, str):
                yield Row(line, {}, cells)
                continue
            cells = [cell.strip() for cell in cells]
            # Files that were joined end to end repeat the header.
            if any(cells) and [cell.lstrip("\ufeff") for cell in cells] != self._headings:
                yield self._row(line, cells)

    def _row(self, line: int, cells: list[str]) -> Row:
        expected = len(self._headings)
        if any(cells[expected:]):
            cause = f"A cell that holds {self.separator!r} must be in quotes."
            return Row(line, {}, f"It has {len(cells)} cells for {expected} columns. {cause}")
        # A short row may be cut off, or only lack its empty last cells. Either way the fields
        # it does not reach are left out, not taken for empty.
        found = {name: cells[at] for name, at in self.positions.items() if at < len(cells)}
        if len(cells) == 1 and expected > 2:
            return Row(line, {}, f"It has 1 cell for {expected} columns.")
        if any(UNREADABLE in cell or "\x00" in cell for cell in found.values()):
            return Row(line, {}, "It holds bytes that are not text in the file's encoding.")
        return Row(line, found)

    def _records(self) -> Iterator[tuple[int, list[str] | str]]:
        """Each record's first line, with its cells or the reason that they cannot be read."""
        index = self._header_index + 1
        while index < len(self.lines):
            rest = (self.lines[at] for at in range(index, len(self.lines)))
            reader = csv.reader(rest, delimiter=self.separator, skipinitialspace=True, strict=True)
            start = index
            try:
                for cells in reader:
                    yield index + 1, cells
                    index = start + reader.line_num
            except csv.Error as error:
                # Go on from the next line, so that one stray quote swallows no other rows.
                yield index + 1, self._salvage(self.lines[index], error)
                index += 1

    def _salvage(self, line: str, error: csv.Error) -> list[str] | str:
        if "field limit" in str(error):
            limit = csv.field_size_limit()
            return f"A quotation mark is not closed, or a cell is over {limit:,} characters."
        # Quotes that are part of a title, from a program that did not escape them.
        cells = line.rstrip("\r\n").split(self.separator)
        if len(cells) == len(self._headings) and not any(map(_looks_quoted, cells)):
            return cells
        return "A quotation mark is not closed, or is out of place."


def _looks_quoted(cell: str) -> bool:
    cell = cell.strip()
    return cell.count('"') % 2 == 1 or (cell.startswith('"') and cell.endswith('"'))


def _headings(line: str, separator: str) -> list[str]:
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []
    return [cell.strip() for cell in cells] if len(cells) <= MAX_COLUMNS else []


def _positions(headings: list[str], columns: Mapping[str, Sequence[str]]) -> dict[str, int]:
    # "Price (USD)", "price" and " PRICE " are one heading.
    plain = [re.sub(r"\(.*\)|[\W_]", "", caseless(heading[:100])) for heading in headings]
    return {
        name: plain.index(known)
        for name, spellings in columns.items()
        if (known := next((spelling for spelling in spellings if spelling in plain), None))
    }
