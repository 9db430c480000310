"""Reads the rows of a Goodreads or StoryGraph export."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal

from django.utils import timezone
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from core.errors import Invalid
from core.tables.reader import Row, Table
from core.text import caseless, tidy
from shop.catalogue.isbn import read_isbn
from shop.imports.cells import YES, is_blank, plain_text
from shop.imports.rows import TOTALS
from social.libraries import days, review_markup
from social.libraries.models import LibraryRow
from social.shelves import shelving
from social.shelves.models import Status

MAX_AUTHORS = 20
MAX_SHELVES_OF_A_ROW = 100

# Goodreads' heading, StoryGraph's, then ours. Private Notes is not here, so it is never read.
COLUMNS = {
    "title": ["title"],
    "author": ["author"],
    "authors": ["authors"],
    "status": ["exclusiveshelf", "readstatus", "status"],
    "others": ["additionalauthors", "contributors"],
    "isbn13": ["isbn13"],
    "isbn": ["isbn", "isbnuid"],
    "rating": ["myrating", "starrating", "rating"],
    "read": ["dateread", "lastdateread", "finished"],
    "readings": ["datesread"],
    "added": ["dateadded", "changed"],
    "shelves": ["bookshelves", "tags", "shelves"],
    "review": ["myreview", "review"],
    "spoiler": ["spoiler", "spoilers"],
    "count": ["readcount"],
    "sku": ["sku"],
    "liked": ["liked"],
    "audience": ["audience"],
}
STATUSES = {"to-read": Status.WANTED, "currently-reading": Status.READING, "read": Status.READ}


@dataclass
class Export:
    rows: list[LibraryRow] = field(default_factory=list)
    skipped: int = 0
    remarks: list[tuple[int, str]] = field(default_factory=list)  # By line.


class RowReader:
    statuses = STATUSES

    def __init__(self, table: Table, lines: list[Row], with_reviews: bool) -> None:
        self.export = Export()
        self.with_reviews = with_reviews
        # Goodreads puts it after Private Notes, and always fills it.
        self.needs_count = {"spoiler", "count"} <= table.headings.keys()
        self.day_first = days.day_comes_first(
            line.cells.get(column, "") for line in lines for column in ("read", "added")
        )

    def take(self, line: Row) -> None:
        try:
            self.export.rows.append(self._row(line))
        except Invalid as problem:
            self.export.skipped += 1
            self.export.remarks.append((line.line, f"{_('Row skipped.')} {problem}"))

    @contextmanager
    def _optional(self, row: LibraryRow) -> Iterator[None]:
        """A bad cell is left out and reported, and the rest of its row is taken."""
        try:
            yield
        except Invalid as problem:
            self.export.remarks.append((row.line, f"{Truncator(row.title).chars(60)}: {problem}"))

    def _row(self, line: Row) -> LibraryRow:
        if line.problem:
            raise Invalid(line.problem)
        # With a cell missing, a private note could have moved into the review's place.
        if "status" not in line.cells or (self.needs_count and "count" not in line.cells):
            raise Invalid(_("It has fewer cells than the file has columns."))
        cells = {name: line.cells.get(name, "") for name in COLUMNS}
        cells |= {name: "" for name, cell in cells.items() if name != "title" and is_blank(cell)}
        row = LibraryRow(line=line.line, title=tidy(cells["title"][:500])[:500])
        row.authors, row.isbns = _authors(cells), self._isbns(row, cells)
        if not (row.title or row.isbns):
            raise Invalid(_("It has neither a title nor an ISBN."))
        row.status = self.statuses.get(_slug(cells["status"]), "")
        if not (row.status or row.authors or row.isbns) and _is_total(row.title):
            raise Invalid(_("It is a row of totals."))
        row.shelves = self._shelves(row, self._shelf_names(cells))
        self._date(row, cells)
        with self._optional(row):
            row.rating = _rating(cells["rating"])
        if self.with_reviews:
            with self._optional(row):
                self._review(row, cells)
        return row

    def _review(self, row: LibraryRow, cells: dict[str, str]) -> None:
        row.review = shelving.review_text(review_markup.as_text(cells["review"]))
        is_marked = cells["spoiler"].lower() in YES
        row.has_spoilers = is_marked or review_markup.marks_spoilers(cells["review"])

    def _isbns(self, row: LibraryRow, cells: dict[str, str]) -> list[str]:
        isbns = []
        for column in ("isbn13", "isbn"):
            # Goodreads writes ="" for none; StoryGraph an Amazon number, or an id of its own.
            cell = cells[column][:100].strip("=\"'")
            is_meant = re.fullmatch(r"\d[\d .,-]{6,}([Xx]|[eE]\+?\d+)?", cell)
            with self._optional(row) if is_meant else suppress(Invalid):
                isbns.append(read_isbn(cell))
        return list(dict.fromkeys(isbns))

    def _shelf_names(self, cells: dict[str, str]) -> list[str]:
        """A status that is not one here, such as did-not-finish, becomes a shelf."""
        names = [cells["status"], *cells["shelves"].split(",")]
        return [name for name in names if _slug(name) not in STATUSES]

    def _shelves(self, row: LibraryRow, written: list[str]) -> list[str]:
        names: dict[str, str] = {}
        written = [name for name in written if name.strip()]
        with self._optional(row):
            if len(written) > MAX_SHELVES_OF_A_ROW:
                del written[MAX_SHELVES_OF_A_ROW:]
                raise Invalid(_("Only its first %d shelves are taken.") % MAX_SHELVES_OF_A_ROW)
        for name in written:
            with self._optional(row):
                names.setdefault(*shelving.shelf_name(name))
        return list(names.values())

    def _date(self, row: LibraryRow, cells: dict[str, str]) -> None:
        known: list[date] = []
        if cells["added"]:
            with self._optional(row):
                known.append(days.read_day(cells["added"], self.day_first).earliest)
        if last_read := cells["read"] or _last_finish(cells["readings"]):
            with self._optional(row):
                day = days.read_day(last_read, self.day_first)
                if day.is_exact and row.status in (Status.READ, Status.READING):
                    row.finished_on = day.earliest
                # Date Added is often only the day of a move from yet another site.
                known = [day.earliest] if row.status == Status.READ else [*known, day.earliest]
        row.dated = max(known, default=timezone.localdate() - days.UNDATED_AGE)


def _is_total(title: str) -> bool:
    return caseless(title).rstrip(":") in TOTALS


def _slug(status: str) -> str:
    return "-".join(caseless(status).rstrip(".").split())


def _authors(cells: dict[str, str]) -> list[str]:
    """Goodreads' Author is one person, whose name may hold a comma."""
    listed = f"{cells['authors']},{cells['others']}"[:2000].split(",")
    names = (tidy(name[:200]) for name in [cells["author"], *listed])
    return [name for name in names if name][:MAX_AUTHORS]


def _last_finish(readings: str) -> str:
    """From "2019/03/01-2019/03/20, 2025/12/02-": the ends of the readings that have one."""
    return max(re.findall(r"(?<![\d/])\d{4}(?:/\d\d){0,2}(?=\s*(?:,|$))", readings), default="")


def _rating(cell: str) -> Decimal | None:
    text = plain_text(cell).replace(",", ".")
    if re.fullmatch(r"0*\.?0*", text):  # Goodreads writes 0 for none.
        return None
    if re.fullmatch(r"\d*\.?\d+", text) and Decimal(text) in shelving.RATINGS:
        return Decimal(text)
    raise Invalid(_("“%(cell)s” is not a rating of up to 5 stars.") % {"cell": cell[:40]})
