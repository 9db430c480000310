"""Reads a table as people save it: text or a workbook, with its header under a title or not."""

import re
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from django.utils.translation import gettext as _

from core.errors import Invalid
from core.tables.cells import MAX_BYTES
from core.tables.delimited import SEPARATORS, UNREADABLE, Delimited, SourceFile, TextFile
from core.tables.workbooks import Sheet, is_workbook, read_sheets
from core.text import caseless

HEADER_WITHIN_LINES = 30

# Each field with the headings it may have, the preferred one first.
Columns = Mapping[str, Sequence[str]]
# Rows of cells that may hold the table: a sheet, or a text file read with one separator.
Grid = Sheet | Delimited


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]
    problem: str = ""  # If set, the row could not be read and `cells` is empty.
    notes: Sequence[str] = ()  # What its reader wants a person to check.


class Table:
    """The rows of a file, by field. It reads the named sheet, or the one with most known columns.

    A text file is read as its rows are asked for, so it must still be there. With `any_header`,
    a table without one known heading is opened too, for a person to say what its columns hold.
    """

    def __init__(
        self,
        path: Path | SourceFile,
        columns: Columns,
        *,
        encoding: str | None = None,
        sheet: str | None = None,
        name: str = "",
        any_header: bool = False,
    ) -> None:
        file = path if isinstance(path, SourceFile) else SourceFile(path, name)
        file.check_size(MAX_BYTES)
        self.name = file.name
        self.guessed_encoding: str | None = None
        grids = self._grids(file, encoding)
        if not grids:
            raise Invalid(_("%(file)s is empty.") % {"file": self.name})
        self.sheets = [grid.sheet for grid in grids if grid.sheet]
        if sheet and not (grids := [grid for grid in grids if grid.sheet == sheet]):
            raise Invalid(
                _("%(file)s has no sheet called “%(sheet)s”.") % {"file": self.name, "sheet": sheet}
            )
        self._grid, self._header_index, self._header = self._find_header(grids, columns, any_header)
        self.sheet, self.line_count = self._grid.sheet, self._grid.line_count
        self.labels, self.samples = self._labels()
        self._use(_positions(self._header, columns))
        for heading in self.headings.values():
            if self._header.count(heading) > 1:
                raise Invalid(
                    _("%(file)s has two columns called %(heading)r. Remove or rename one.")
                    % {"file": self.name, "heading": heading}
                )
        if isinstance(self._grid, Delimited):
            self._grid.check_limits(self._header_index + 1, len(self._header))

    def _labels(self) -> tuple[dict[str, int], dict[str, str]]:
        """Of each column that has a heading or cells near the top: its position and first cell."""
        first = islice(self._grid.records(self._header_index + 1, len(self._header)), 100)
        rows = [cells for _line, cells in first if not isinstance(cells, str)]
        labels: dict[str, int] = {}
        samples = {}
        for at, heading in enumerate(self._header):
            sample = next((cells[at] for cells in rows if any(cells[at : at + 1])), "")
            if heading or sample:
                is_distinct = heading and heading not in labels
                label = heading if is_distinct else f"{heading} (column {at + 1})".lstrip()
                labels[label], samples[label] = at, sample
        return labels, samples

    def fields(self) -> list[tuple[str, str]]:
        """Each column's label, with the field that it feeds, if any."""
        fields = {label: field for field, label in self.headings.items()}
        return [(label, fields.get(label, "")) for label in self.labels]

    def fields_for(self, columns: Columns) -> dict[str, str]:
        """The field of each column that has one of these headings, by its label."""
        fields = {at: field for field, at in _positions(self._header, columns).items()}
        return {label: fields[at] for label, at in self.labels.items() if at in fields}

    def read_as(self, fields: Iterable[Sequence[str]]) -> None:
        """Takes pairs of a label and its field, which may be "". A later pair overrules."""
        positions: dict[str, int] = {}
        for label, field in fields:
            if (at := self.labels.get(label)) is not None:
                positions = {name: place for name, place in positions.items() if place != at}
                positions |= {field: at} if field else {}
        self._use(positions)

    def _use(self, positions: dict[str, int]) -> None:
        labels = {at: label for label, at in self.labels.items()}
        self._positions = positions
        self.headings = {field: labels[at] for field, at in positions.items()}
        self.ignored = [label for at, label in labels.items() if at not in positions.values()]

    def _grids(self, file: SourceFile, encoding: str | None) -> list[Grid]:
        """The candidates that are not empty."""
        if is_workbook(file.start):
            return [sheet for sheet in read_sheets(file.path, self.name) if sheet.lines]
        text = TextFile(file, encoding)
        self.guessed_encoding = text.encoding if text.is_guess else None
        if not any(map(str.strip, text.lines())):
            return []
        return [Delimited(text, separator) for separator in SEPARATORS]

    def _find_header(
        self, grids: list[Grid], columns: Columns, any_header: bool
    ) -> tuple[Grid, int, list[str]]:
        candidates = [
            (grid, index, cells)
            for grid in grids
            for index, cells in enumerate(grid.first_rows(HEADER_WITHIN_LINES))
        ]
        best = max(candidates, key=lambda found: len(_positions(found[2], columns)))
        known = len(_positions(best[2], columns))
        if any_header and known < 2 and (first := _first_wide_row(max(grids, key=_tabularity))):
            # One known word in a row below a full header is a cell, such as "In stock".
            is_above = first[0].sheet == best[0].sheet and first[1] < best[1]
            width = _filled(first[2])
            if not known or (is_above and width > 2 and 1 < _filled(best[2]) <= width):
                return first
        if not known:
            examples = ", ".join(islice(columns, 4))
            raise Invalid(
                _(
                    "%(file)s has no header row within its first %(lines)d lines. "
                    "It needs one that names columns such as %(examples)s."
                )
                % {"file": self.name, "lines": HEADER_WITHIN_LINES, "examples": examples}
            )
        return best

    def __iter__(self) -> Iterator[Row]:
        for line, cells in self._grid.records(self._header_index + 1, len(self._header)):
            if isinstance(cells, str):
                yield Row(line, {}, cells)
            # Files that were joined end to end repeat the header.
            elif any(cells) and [cells[0].lstrip("\ufeff"), *cells[1:]] != self._header:
                yield self._row(line, cells)

    def _row(self, line: int, cells: list[str]) -> Row:
        width = len(self._header)
        if any(cells[width:]):
            problem = _(
                "It has %(cells)d cells for %(columns)d columns. "
                "A cell that holds %(separator)r must be in quotes."
            ) % {"cells": len(cells), "columns": width, "separator": self._grid.separator}
            return Row(line, {}, problem)
        if len(cells) == 1 and width > 2:
            return Row(line, {}, _("It has 1 cell for %(columns)d columns.") % {"columns": width})
        # A short row may be cut off, or only lack its empty last cells. Either way the fields
        # it does not reach are left out, not taken for empty.
        found = {name: cells[at] for name, at in self._positions.items() if at < len(cells)}
        if UNREADABLE in (text := "".join(found.values())) or "\x00" in text:
            return Row(line, {}, _("It holds bytes that are not text in the file's encoding."))
        return Row(line, found)


def _tabularity(grid: Grid) -> tuple[int, int]:
    """The right separator parts the header too. A decimal comma parts only the rows below it."""
    filled = list(map(_filled, grid.first_rows(HEADER_WITHIN_LINES)))
    return sum(count > 1 for count in filled), sum(filled)


def _first_wide_row(grid: Grid) -> tuple[Grid, int, list[str]] | None:
    """The first that is too wide for a title."""
    rows = list(grid.first_rows(HEADER_WITHIN_LINES))
    least = max(1, max(map(_filled, rows), default=0) / 2)
    return next(
        ((grid, at, cells) for at, cells in enumerate(rows) if _filled(cells) > least), None
    )


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _positions(header: list[str], columns: Columns) -> dict[str, int]:
    known_headings = {spelling for spellings in columns.values() for spelling in spellings}
    plain = [plain_heading(heading, known_headings) for heading in header]
    # Of "Title (original)" and "Title", the second is meant; otherwise the first of two.
    preferred = sorted(range(len(header)), key=lambda at: "(" in header[at])
    spelt = {plain[at]: at for at in reversed(preferred)}
    return {
        name: spelt[known]
        for name, spellings in columns.items()
        if (known := next((spelling for spelling in spellings if spelling in spelt), None))
    }


def plain_heading(heading: str, known: Container[str] = ()) -> str:
    """A remark in brackets is dropped, as in "Price (USD)", unless it is "Price (e-book)"."""
    text = re.sub(r"[^\w#()]|_", "", caseless(heading[:100])).lstrip("#")
    whole = re.sub("[()]", "", text)
    return whole if whole in known else re.sub(r"\(.*\)|[()]", "", text)
