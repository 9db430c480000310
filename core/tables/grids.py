"""What text files and workbooks have in common: rows of cells, not yet understood."""

from collections.abc import Iterator
from typing import Protocol

MAX_BYTES = 200 * 1024 * 1024
MAX_LINES = 3_000_000
MAX_COLUMNS = 1000
MAX_ROW_LENGTH = 1_000_000


class Number(str):
    """A workbook's number, whose point is certainly a decimal point."""


class Grid(Protocol):
    sheet: str  # Empty for a text file.
    separator: str  # Empty for a sheet.

    @property
    def line_count(self) -> int: ...

    def first_rows(self, count: int) -> Iterator[list[str]]:
        """Each line by itself, as a possible header. One with too many columns has no cells."""

    def check(self, start: int, width: int) -> None:
        """Refuses what is past a limit, so that no import stops half way."""

    def records(self, start: int, width: int) -> Iterator[tuple[int, list[str] | str]]:
        """After `start` lines: each record's line number, with its cells or why it has none."""
