"""Reads the export of a member's library into unsaved `LibraryRow`s."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import date, timedelta
from itertools import islice
from pathlib import Path

from django.utils import timezone
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from core.errors import Invalid
from core.tables.reader import Row, Table
from core.tables.workbooks import is_workbook
from core.text import caseless, tidy
from shop.catalogue.isbn import read_isbn
from shop.imports.cells import YES, is_blank
from shop.imports.rows import TOTALS
from social.imports.cells import (
    day_comes_first,
    html_to_text,
    last_finish,
    marks_spoilers,
    read_day,
    read_rating,
)
from social.imports.models import MAX_BYTES, MAX_ROWS, LibraryRow
from social.imports.other_sites import OtherSite, site_of
from social.reviews.services import clean_review_text
from social.shelves.export import parse_shelves
from social.shelves.models import Audience, Status
from social.shelves.services import clean_shelf_name

# A book without a date gets an old one, so that feeds do not show it as news.
UNDATED_AGE = timedelta(days=365)
MAX_LINES = 400_000  # A review may take many.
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
    warnings: list[tuple[int, str]] = field(default_factory=list)  # Each with its line.


def read_export(path: Path, name: str, *, with_reviews: bool = True) -> Export:
    table, site = _open_table(path, name)
    lines = list(islice(map(site.translate, table) if site else table, MAX_ROWS + 1))
    if len(lines) > MAX_ROWS:
        raise Invalid(_("A file holds at most %(limit)s books.") % {"limit": f"{MAX_ROWS:,}"})
    reader = (OwnRowReader if _is_own_export(table) else RowReader)(table, lines, with_reviews)
    for line in lines:
        reader.read(line)
    export = reader.export
    if not export.rows:
        reasons = [f"{number}: {text}" for number, text in export.warnings[:1]]
        raise Invalid(" ".join([_("%(file)s holds no books.") % {"file": name}, *reasons]))
    return export


def _open_table(path: Path, name: str) -> tuple[Table, OtherSite | None]:
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES or max(data.count(b"\n"), data.count(b"\r")) > MAX_LINES:
        raise Invalid(
            _("A file holds at most %(size)d MB and %(lines)s lines. Split it into parts.")
            % {"size": MAX_BYTES // 2**20, "lines": f"{MAX_LINES:,}"}
        )
    if is_workbook(data):  # A small one can unpack to more than a web process should hold.
        raise Invalid(_("This is a workbook or an archive. Upload the export as a CSV file."))
    table = Table(path, COLUMNS, name=name)
    if site := site_of(table):
        table.read_as(table.fields_for(site.columns).items())
        return table, site
    status = caseless(table.headings.get("status", ""))
    # Any table may have a column called Status, and mean something else by it.
    has_unknown_status = status == "status" and not _is_own_export(table)
    if has_unknown_status or not {"title", "status"} <= table.headings.keys():
        raise Invalid(
            _(
                "%(file)s is not a library from Goodreads, StoryGraph, LibraryThing, BookWyrm, "
                "Calibre or Open Library. It needs the column Title, and one such as Read Status."
            )
            % {"file": name}
        )
    return table, None


def _is_own_export(table: Table) -> bool:
    return {"sku", "audience"} <= table.headings.keys()


class RowReader:
    """Reads the rows of Goodreads and StoryGraph into `export`."""

    statuses = STATUSES

    def __init__(self, table: Table, lines: list[Row], with_reviews: bool) -> None:
        self.export = Export()
        self.with_reviews = with_reviews
        # Goodreads puts Read Count after Private Notes, and always fills it.
        self.needs_count = {"spoiler", "count"} <= table.headings.keys()
        self.day_first = day_comes_first(
            line.cells.get(column, "") for line in lines for column in ("read", "added")
        )

    def read(self, line: Row) -> None:
        try:
            self.export.rows.append(self._row(line))
        except Invalid as problem:
            self.export.skipped += 1
            self.export.warnings.append((line.line, f"{_('Row skipped.')} {problem}"))

    @contextmanager
    def _optional(self, row: LibraryRow) -> Iterator[None]:
        """A bad cell is left out and reported, and the rest of its row is taken."""
        try:
            yield
        except Invalid as problem:
            self.export.warnings.append((row.line, f"{Truncator(row.title).chars(60)}: {problem}"))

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
            row.rating = read_rating(cells["rating"])
        if self.with_reviews:
            with self._optional(row):
                self._review(row, cells)
        return row

    def _review(self, row: LibraryRow, cells: dict[str, str]) -> None:
        row.review = clean_review_text(html_to_text(cells["review"]))
        is_marked = cells["spoiler"].lower() in YES
        row.has_spoilers = is_marked or marks_spoilers(cells["review"])

    def _isbns(self, row: LibraryRow, cells: dict[str, str]) -> list[str]:
        isbns = []
        for column in ("isbn13", "isbn"):
            # Goodreads writes ="" for none; StoryGraph an Amazon number, or an id of its own.
            cell = caseless(cells[column][:100]).strip("=\"'[]")
            looks_like_isbn = re.fullmatch(r"\d[\d .,-]{6,}x?|\d[\d.,]*e\+?\d+", cell)
            with self._optional(row) if looks_like_isbn else suppress(Invalid):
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
                raise Invalid(_("Only its first %d shelves are imported.") % MAX_SHELVES_OF_A_ROW)
        for name in written:
            with self._optional(row):
                names.setdefault(*clean_shelf_name(name))
        return list(names.values())

    def _date(self, row: LibraryRow, cells: dict[str, str]) -> None:
        known: list[date] = []
        if cells["added"]:
            with self._optional(row):
                known.append(read_day(cells["added"], self.day_first).earliest)
        if last_read := cells["read"] or last_finish(cells["readings"]):
            with self._optional(row):
                day = read_day(last_read, self.day_first)
                if day.is_exact and row.status in (Status.READ, Status.READING):
                    row.finished_on = day.earliest
                # Date Added is often only the day of a move from yet another site.
                known = [day.earliest] if row.status == Status.READ else [*known, day.earliest]
        row.dated = max(known, default=timezone.localdate() - UNDATED_AGE)


class OwnRowReader(RowReader):
    """Reads the export of this shop, or of another Bookhall."""

    statuses = {status.value: status for status in Status}

    def _row(self, line: Row) -> LibraryRow:
        row = super()._row(line)
        row.sku, row.audience = line.cells.get("sku", "")[:64], line.cells.get("audience", "")
        if row.audience not in Audience.values:  # A guess could show a private book.
            raise Invalid(_("An audience is one of: %s.") % ", ".join(Audience.values))
        row.is_liked = line.cells.get("liked", "").lower() in YES
        return row

    def _review(self, row: LibraryRow, cells: dict[str, str]) -> None:
        row.review = clean_review_text(cells["review"])
        row.has_spoilers = cells["spoiler"].lower() in YES

    def _shelf_names(self, cells: dict[str, str]) -> list[str]:
        return parse_shelves(cells["shelves"])

    def _date(self, row: LibraryRow, cells: dict[str, str]) -> None:
        row.dated = timezone.localdate() - UNDATED_AGE
        for name, column in (("dated", "added"), ("finished_on", "read")):
            if cells[column]:
                with self._optional(row):
                    setattr(row, name, read_day(cells[column], self.day_first).earliest)


def _is_total(title: str) -> bool:
    return caseless(title).rstrip(":") in TOTALS


def _slug(status: str) -> str:
    return "-".join(caseless(status).rstrip(".").split())


def _authors(cells: dict[str, str]) -> list[str]:
    """Goodreads' Author is one person, whose name may hold a comma."""
    listed = f"{cells['authors']},{cells['others']}"[:2000].split(",")
    names = (tidy(name[:200]) for name in [cells["author"], *listed])
    return [name for name in names if name][:MAX_AUTHORS]
