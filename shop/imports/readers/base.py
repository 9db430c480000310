"""What the rest of an import knows of a file, whatever its kind."""

import pickle
import re
import weakref
from collections.abc import Iterable, Iterator
from tempfile import TemporaryFile

from django_stubs_ext import StrOrPromise

from core.tables.reader import Row, Table

Cells = dict[str, str]


class Catalogue:
    """Its rows can be read more than once. Two cells are in no column:

    `if_new` is the reason to skip the row unless the shop has its edition, and `withdrawn` the
    reason to take that off sale unless the shop has copies.
    """

    kind: StrOrPromise = ""
    # A supplier's data. It merges no books and removes no tags, and its "lines" are records.
    is_feed = False
    name: str
    line_count: int
    headings: dict[str, str]  # For each field that its rows may have.
    notes: list[str]  # On the file as a whole.
    table: Table | None = None

    def __iter__(self) -> Iterator[Row]:
        raise NotImplementedError

    @property
    def may_be_a_delivery(self) -> bool:
        return False


class Spool:
    """Converted rows in a temporary file, so that they are converted once and take no memory."""

    def __init__(self, rows: Iterable[Row]) -> None:
        self._file = TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self.count = 0
        for row in rows:
            pickle.dump((row.line, row.cells, row.problem, row.notes), self._file)
            self.count += 1

    def __iter__(self) -> Iterator[Row]:
        self._file.seek(0)
        for _row in range(self.count):
            yield Row(*pickle.load(self._file))


def unambiguous(number: str) -> str:
    """A program writes no thousands mark, so its 1.250 is a fraction."""
    return f"{number}0" if re.fullmatch(r"\d+[.,]\d{3}", number) else number
