"""Dates as an export has them, or as a spreadsheet saved them again."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from html import unescape
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from dateutil import parser  # type: ignore[import-untyped]
from django.utils import timezone
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from core.errors import Invalid
from core.tables.reader import Row, Table
from core.tables.workbooks import is_workbook
from core.text import caseless, tidy
from shop.catalogue.isbn import read_isbn
from shop.imports.cells import YES, BadCell, is_blank, plain_text
from shop.imports.rows import TOTALS
from social.imports.models import MAX_BYTES, MAX_ROWS, LibraryRow
from social.reviews.services import clean_review_text
from social.shelves.export import parse_shelves
from social.shelves.models import Audience, Status
from social.shelves.services import EARLIEST_FINISH, RATINGS, clean_shelf_name

YEAR_FIRST = re.compile(r"(\d{4})(?:[-/.] ?(\d\d?)(?:[-/.] ?(\d\d?))?|(\d\d)(\d\d))?(?:\.?[ T].*)?")
YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)(?:,? .*)?")
SPREADSHEET_EPOCH = date(1899, 12, 30)
# What comes without a date is given an old one, so that feeds do not tell it as news.
UNDATED_AGE = timedelta(days=365)


class Day(NamedTuple):
    earliest: date
    is_exact: bool = True  # StoryGraph allows a month or a year alone.


def day_comes_first(cells: Iterable[str]) -> bool | None:
    """Whether 01/02/2024 is in February. None unless the file's other dates settle it."""
    pairs = [(int(found[1]), int(found[2])) for found in map(YEAR_LAST.fullmatch, cells) if found]
    orders = {first > 12 for first, second in pairs if (first > 12) != (second > 12)}
    return orders.pop() if len(orders) == 1 else None


def read_day(cell: str, day_first: bool | None) -> Day:
    try:
        day = _parse_day(cell[:60], day_first)
    except (ValueError, OverflowError):
        raise BadCell(_("“%(cell)s” is not a date.") % {"cell": cell[:40]}) from None
    if not EARLIEST_FINISH <= day.earliest <= timezone.localdate() + timedelta(days=1):
        raise BadCell(_("The date %(cell)s is not between 1900 and today.") % {"cell": cell[:40]})
    return day


def _parse_day(cell: str, day_first: bool | None) -> Day:
    if found := YEAR_FIRST.fullmatch(cell):
        month, day = found[2] or found[4], found[3] or found[5]
        return Day(date(int(found[1]), int(month or 1), int(day or 1)), is_exact=bool(day))
    if re.fullmatch(r"\d{5}(\.\d+)?", cell):
        return Day(SPREADSHEET_EPOCH + timedelta(days=int(cell[:5])))
    if found := YEAR_LAST.fullmatch(cell):
        first, second = int(found[1]), int(found[2])
        if day_first is None and first != second and max(first, second) <= 12:
            raise BadCell(
                _("%(cell)s could be either of two days. Write dates as 2024/12/31.")
                % {"cell": cell}
            )
        return Day(parser.parse(cell, dayfirst=bool(day_first), ignoretz=True).date())
    # Whatever the cell leaves out differs between the two readings.
    one, other = (
        parser.parse(cell, default=default, ignoretz=True).date()
        for default in (datetime(1, 1, 1, tzinfo=UTC), datetime(5, 3, 2, tzinfo=UTC))
    )
    if one.year != other.year:
        raise ValueError(cell)
    return Day(one, is_exact=one == other)


# The HTML of an exported review, as the plain text that reviews are here.


# Only tags that these sites write are taken for tags, so "<3" and "<sigh>" stay as typed.
_ATTRIBUTES = r"""(?:\s+[\w-]+=(?:"[^"<>]*"|'[^'<>]*'|[^\s"'<>]+))*\s*/?>"""
SPOILER = re.compile(r"<spoiler\b|\[spoiler\]|class=.spoiler|\(view spoiler\)", re.IGNORECASE)
BREAK = re.compile(r"<br\s*/?>\r?\n?|</(?:li|div)>", re.IGNORECASE)
PARAGRAPH = re.compile(rf"</?(?:p|blockquote|pre|h[1-6]|[ou]l){_ATTRIBUTES}", re.IGNORECASE)
INLINE = re.compile(
    rf"</?(?:[abisu]|em|strong|strike|del|span|div|li|img|su[bp]|spoiler){_ATTRIBUTES}"
    r"|<!--block-->|\[/?spoiler\]",
    re.IGNORECASE,
)
# Goodreads' own links: [b:Dune|234225|Dune|Frank Herbert|...].
REFERENCE = re.compile(r"\[(?:b|book|a|author):([^|\[\]]*)(?:\|[^\[\]]*)?\]")
ENTITY = re.compile(r"&#?\w{1,10};")


def html_to_text(markup: str) -> str:
    text = INLINE.sub("", PARAGRAPH.sub("\n\n", BREAK.sub("\n", markup)))
    text = ENTITY.sub(lambda found: unescape(found[0]), REFERENCE.sub(r"\1", text))
    return re.sub(r"\n{3,}", "\n\n", text.replace("\xa0", " ")).strip()


def marks_spoilers(markup: str) -> bool:
    return bool(SPOILER.search(markup))


# Reads the rows of a Goodreads or StoryGraph export.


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
        self.day_first = day_comes_first(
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
        row.review = clean_review_text(html_to_text(cells["review"]))
        is_marked = cells["spoiler"].lower() in YES
        row.has_spoilers = is_marked or marks_spoilers(cells["review"])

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
                names.setdefault(*clean_shelf_name(name))
        return list(names.values())

    def _date(self, row: LibraryRow, cells: dict[str, str]) -> None:
        known: list[date] = []
        if cells["added"]:
            with self._optional(row):
                known.append(read_day(cells["added"], self.day_first).earliest)
        if last_read := cells["read"] or _last_finish(cells["readings"]):
            with self._optional(row):
                day = read_day(last_read, self.day_first)
                if day.is_exact and row.status in (Status.READ, Status.READING):
                    row.finished_on = day.earliest
                # Date Added is often only the day of a move from yet another site.
                known = [day.earliest] if row.status == Status.READ else [*known, day.earliest]
        row.dated = max(known, default=timezone.localdate() - UNDATED_AGE)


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
    if re.fullmatch(r"\d*\.?\d+", text) and Decimal(text) in RATINGS:
        return Decimal(text)
    raise Invalid(_("“%(cell)s” is not a rating of up to 5 stars.") % {"cell": cell[:40]})


# Reads the rows of this site's own export, or those of another Bookhall's.


def is_own_export(table: Table) -> bool:
    return {"sku", "audience"} <= table.headings.keys()


class OwnRowReader(RowReader):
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


# Reads a library's export into rows that are yet to be saved.


MAX_LINES = 400_000  # A review may take many.


def read_export(path: Path, name: str, *, with_reviews: bool = True) -> Export:
    table = _open(path, name)
    lines = list(islice(table, MAX_ROWS + 1))
    if len(lines) > MAX_ROWS:
        raise Invalid(_("A file holds at most %(limit)s books.") % {"limit": f"{MAX_ROWS:,}"})
    reader = (OwnRowReader if is_own_export(table) else RowReader)(table, lines, with_reviews)
    for line in lines:
        reader.take(line)
    export = reader.export
    if not export.rows:
        reasons = [f"{number}: {text}" for number, text in export.remarks[:1]]
        raise Invalid(" ".join([_("%(file)s holds no books.") % {"file": name}, *reasons]))
    return export


def _open(path: Path, name: str) -> Table:
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES or max(data.count(b"\n"), data.count(b"\r")) > MAX_LINES:
        raise Invalid(
            _("A file holds at most %(size)d MB and %(lines)s lines. Split it into parts.")
            % {"size": MAX_BYTES // 2**20, "lines": f"{MAX_LINES:,}"}
        )
    if is_workbook(data):  # A small one can unpack to more than a web process should hold.
        raise Invalid(_("This is a workbook or an archive. Send the export as a CSV file."))
    table = Table(path, COLUMNS, name=name)
    # Any table may have a column called Status, and mean something else by it.
    is_stranger = caseless(table.headings.get("status", "")) == "status" and not is_own_export(
        table
    )
    if is_stranger or not {"title", "status"} <= table.headings.keys():
        raise Invalid(
            _(
                "%(file)s is not a Goodreads or StoryGraph export: it needs the column Title, "
                "and Exclusive Shelf or Read Status."
            )
            % {"file": name}
        )
    return table
