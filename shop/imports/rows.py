"""The columns of a catalogue file, and how its rows are parsed."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from core.errors import Invalid
from core.tables.reader import Table
from core.text import caseless, tidy
from shop.catalogue.edits import EDITION_FIELDS, NAME_FIELDS, Edit
from shop.catalogue.isbn import read_isbn
from shop.catalogue.models import MAX_DESCRIPTION, Book, Edition
from shop.catalogue.names import Names, read_authors, read_name, read_tags
from shop.imports import marks
from shop.imports.cells import (
    BadCell,
    is_blank,
    is_foreign_column,
    is_spreadsheet_error,
    read_condition,
    read_count,
    read_date,
    read_format,
    read_position,
    read_price,
    read_sku,
    read_stock,
    read_weight,
    read_year,
    read_yes_or_no,
    split_series,
    unescape_literal,
)
from shop.storefront.queries import shop_details

# Headings in lower case, without spaces or punctuation.
COLUMNS = {
    "sku": ["sku", "sku#", "productcode", "itemcode", "stockcode", "itemnumber", "articlenumber"],
    "title": ["title", "booktitle", "name", "productname", "书名", "書名", "제목", "도서명"],
    "authors": ["authors", "author", "authorname", "writer", "by", "作者", "著者", "저자"],
    "isbn13": ["isbn13", "ean", "ean13"],
    "isbn": ["isbn", "isbn#", "isbn10"],
    "year": [
        *("year", "publicationyear", "originalpublicationyear", "yearpublished", "pubyear"),
        *("publicationdate", "publishdate", "pubdate", "published", "出版年", "출판연도"),
    ],
    "language": ["language", "languagecode", "lang"],
    "tags": ["tags", "tag", "genres", "genre", "categories", "category", "subjects", "keywords"],
    "series": ["series", "seriesname", "seriestitle", "丛书", "叢書", "シリーズ", "시리즈"],
    "series_position": [
        *("seriesposition", "seriesnumber", "seriesno", "series#", "seriesindex"),
        "numberinseries",
    ],
    "publisher": ["publisher", "publishername", "imprint", "出版社", "출판사"],
    "description": ["description", "blurb", "summary", "synopsis"],
    "price": [
        *("price", "printprice", "listprice", "retailprice", "rrp"),
        *("定价", "价格", "価格", "가격", "정가"),
    ],
    "ebook_price": ["ebookprice", "priceebook", "digitalprice", "epubprice"],
    "stock": ["stock", "quantity", "qty", "instock", "onhand", "inventory", "库存", "재고"],
    "listed": ["listed", "islisted", "visible"],
    "work": ["work"],
    "format": ["format", "binding"],
    "condition": ["condition"],
    "note": ["conditionnote", "conditionnotes", "editionnote"],
    "signed": ["signed", "issigned"],
    "sale_price": ["saleprice"],
    "sale_from": ["salefrom", "salestart", "salestarts"],
    "sale_until": ["saleuntil", "saleend", "saleends"],
    "weight": ["weight", "grams"],
    "pages": ["pages", "numpages", "pagecount", "numberofpages"],
    "release_date": ["releasedate", "onsaledate"],
    "preorder_limit": ["preorderlimit"],
    "export_mark": ["exportmark"],
}
# The columns of an export, in order. Its mark follows them.
EXPORTED = [
    *("sku", "title", "authors", "isbn", "year", "language", "tags", "series", "series_position"),
    *("publisher", "price", "ebook_price", "stock", "listed", "description"),
    *("work", "format", "condition", "edition_note", "signed", "sale_price", "sale_from"),
    *("sale_until", "weight", "pages", "release_date", "preorder_limit"),
]
PRICES = ("price", "ebook_price", "sale_price")
DATES = ("sale_from", "sale_until", "release_date")


def open_catalogue(
    path: Path, encoding: str | None = None, sheet: str | None = None, name: str = ""
) -> Table:
    table = Table(path, COLUMNS, encoding=encoding, sheet=sheet, name=name)
    if table.headings.keys().isdisjoint(["title", "sku", "isbn", "isbn13"]):
        raise Invalid(
            _("%(file)s has no title, SKU or ISBN column, so its books cannot be told apart.")
            % {"file": table.name}
        )
    return table


class Separators(NamedTuple):
    """What separates the names within a cell. One cell can mislead, so its column decides."""

    authors: str = ";"
    tags: str = ";"


def find_separators(authors: Sequence[str], tags: Sequence[str]) -> Separators:
    return Separators(
        _obvious_separator(authors)
        or next((mark for mark in "/," if _separates_people(authors, mark)), ";"),
        _obvious_separator(tags) or ",，、",
    )


def _obvious_separator(cells: Sequence[str]) -> str | None:
    """A semicolon or bar, which no name contains, unless it is rare among commas or slashes."""
    others = sum("," in cell or "/" in cell for cell in cells)
    return next((m for m in ";|" if sum(m in cell for cell in cells) > others / 20), None)


def _separates_people(cells: Sequence[str], mark: str) -> bool:
    """Whether the mark mostly separates whole names, unlike in "Woolf, Virginia" or "AC/DC"."""
    split = [cell.split(mark) for cell in cells if mark in cell]
    whole = sum(all(map(_is_whole_name, parts)) for parts in split)
    return whole > 0.7 * len(split) > 1


def _is_whole_name(text: str) -> bool:
    # Chinese, Japanese and Korean names have no space in them.
    return " " in text.strip() or any(character >= "\u3040" for character in text)


FLAGS = {"", "1", "0", "-1"}
IDENTIFYING_COLUMNS = {"sku", "isbn", "isbn13", "title", "authors", "format", "condition"}
# A file with this many of an export's own headings is taken for one.
HEADINGS_OF_AN_EXPORT = 12


@dataclass(frozen=True)
class FileProfile:
    """What a first pass through the file finds, and no single row can tell."""

    skus: set[str]
    separators: Separators
    currency: str
    foreign_columns: set[str]
    # Some shops export a column "Published" that says whether, not when.
    year_is_a_flag: bool
    # Titles of rows with neither a SKU nor an ISBN. No other row may take their books.
    bare_titles: set[str]
    has_marks: bool
    # In a file without SKUs, the marks that were not copied to another row.
    single_marks: set[str]
    # The file is an export whose mark column is missing.
    is_unmarked_export: bool
    # The file holds only stock figures, so every figure is applied.
    is_stock_list: bool
    # For each `work_label` that several rows share, their SKUs, which may be empty.
    works: dict[str, list[str]]
    # There is no `work` column, but there are editions, so titles and authors tell the works.
    groups_by_title: bool
    weight_heading: str


def work_label(cells: Mapping[str, str], *, by_title: bool) -> str:
    """The same for the rows of one work, or empty."""
    if not by_title:
        return "" if is_blank(text := cells.get("work", "")) else caseless(read_sku(text))[:200]
    names = [caseless(cells.get(name, "")) for name in ("title", "authors")]
    return "\n".join(names) if all(names) else ""


def profile_file(table: Table) -> FileProfile:
    skus, years, authors, tags = set(), set(), [], []
    prices: dict[str, Counter[str]] = {name: Counter() for name in PRICES if name in table.headings}
    bare_titles, marked = set(), Counter[str]()
    works = defaultdict(list)
    by_title = "work" not in table.headings and bool(
        table.headings.keys() & {"format", "condition"}
    )
    for row in table:
        skus.add(sku := read_sku(row.cells.get("sku", "")))
        if label := work_label(row.cells, by_title=by_title):
            works[label].append(sku)
        if not (sku or row.cells.get("isbn") or row.cells.get("isbn13")):
            bare_titles.add(caseless(row.cells.get("title", "")))
        if "sku" not in table.headings:
            marked[row.cells.get(marks.COLUMN, "")] += 1
        years.add(row.cells.get("year", "").strip())
        authors.append(row.cells.get("authors", ""))
        tags.append(row.cells.get("tags", ""))
        for name, cells in prices.items():
            cells[row.cells.get(name, "")] += 1
    currency = shop_details().currency
    foreign = {
        name
        for name, cells in prices.items()
        if is_foreign_column(table.headings[name], cells, currency)
    }
    is_flag = table.headings.get("year", "").strip().lower() == "published" and years <= FLAGS
    has_marks = marks.COLUMN in table.headings
    is_export = len(set(EXPORTED).intersection(table.headings.values())) >= HEADINGS_OF_AN_EXPORT
    return FileProfile(
        skus,
        find_separators(authors, tags),
        currency,
        foreign,
        is_flag,
        bare_titles,
        has_marks=has_marks,
        single_marks={mark for mark, count in marked.items() if count == 1},
        is_unmarked_export=is_export and not has_marks,
        is_stock_list=table.headings.keys() - IDENTIFYING_COLUMNS == {"stock"},
        works={label: listed for label, listed in works.items() if len(listed) > 1},
        groups_by_title=by_title,
        weight_heading=table.headings.get("weight", ""),
    )


TOTALS = {"total", "totals", "grand total", "subtotal", "sum", "合计", "合計", "합계"}

# These cannot be empty, so an empty cell leaves them as they are.
ALWAYS_SET: dict[str, Callable[[str], object]] = {
    "format": read_format,
    "condition": read_condition,
    "preorder_limit": read_count,
}


@dataclass
class ParsedRow:
    """What one row says about an edition and its book."""

    sku: str = ""
    values: dict[str, Any] = field(default_factory=dict)
    authors: Names | None = None
    tags: Names | None = None
    series: Names | None = None
    publisher: Names | None = None
    work: str = ""  # See `work_label`.
    has_damaged_isbn: bool = False
    # Cells that were left out, while the rest of the row was taken.
    warnings: list[str] = field(default_factory=list)

    def edit(self, sku: str, work: str = "") -> Edit:
        return Edit(sku, self.values, self.authors, self.tags, self.series, self.publisher, work)

    def keep_only(self, fields: set[str]) -> None:
        self.values = {name: value for name, value in self.values.items() if name in fields}
        self.authors = self.tags = self.series = self.publisher = None

    def drop_blanks(self) -> None:
        """So that a new edition empties nothing of its book."""
        self.values = {
            name: value for name, value in self.values.items() if value not in (None, "")
        }
        for name in NAME_FIELDS:
            setattr(self, name, getattr(self, name) or None)

    def share_book(self, first: "ParsedRow", line: int) -> None:
        """Two rows of one work then say the same of it: the first's cells, or else this one's."""
        differing = []
        for name in [name for name in self.values if name not in EDITION_FIELDS]:
            if first.values.get(name) in (None, "") and self.values[name] not in (None, ""):
                first.values[name] = self.values[name]
            elif self.values[name] not in (None, "", first.values.get(name)):
                differing.append(name.removeprefix("is_"))
            if name in first.values:
                self.values[name] = first.values[name]
            else:
                del self.values[name]
        for name in NAME_FIELDS:
            earlier, own = getattr(first, name), getattr(self, name)
            if earlier is not None and own:
                if name == "tags" or not earlier:
                    earlier |= own
                elif list(own) != list(earlier):
                    differing.append(name)
            setattr(self, name, earlier if earlier is not None else own or None)
        if differing:
            text = _(
                "It is an edition of the book on line %(line)d, and has that line's %(cells)s."
            )
            self.warnings.append(text % {"line": line, "cells": ", ".join(differing)})


def parse_row(raw: Mapping[str, str], profile: FileProfile) -> ParsedRow:
    """An empty cell empties its field, except title, ISBN, stock, listed and `ALWAYS_SET`."""
    parsed = ParsedRow()
    cells, values = _clean_cells(raw, parsed), parsed.values
    naming = [cells[name] for name in ("sku", "title", "authors", "isbn") if cells.get(name)]
    if len(naming) == 1 and caseless(naming[0]).rstrip(":") in TOTALS:
        raise Invalid(_("It is a row of totals."))
    parsed.sku = _validated("sku", read_sku(cells.get("sku", "")))
    if title := _validated("title", cells.get("title", "")):
        values["title"] = title
    if "language" in cells:
        values["language"] = _validated("language", cells["language"])
    if len(cells.get("description", "")) > MAX_DESCRIPTION:
        parsed.warnings.append(_("The description has over %d characters.") % MAX_DESCRIPTION)
    elif "description" in cells:
        values["description"] = cells["description"]
    if cells.get("stock"):
        values["stock"] = read_stock(cells["stock"])
    if cells.get("listed"):
        values["is_listed"] = read_yes_or_no(cells["listed"])
    _read_names(parsed, cells, profile)
    if not profile.year_is_a_flag:
        _read_or_warn(parsed, cells, "year", read_year)
    _read_or_warn(parsed, cells, "series_position", read_position)
    for name in PRICES:
        is_foreign = name in profile.foreign_columns
        read = partial(read_price, currency=profile.currency, unmarked_is_foreign=is_foreign)
        _read_or_warn(parsed, cells, name, read)
    if parsed.values.get("sale_price") == 0:  # Many files write 0 for "no sale".
        del parsed.values["sale_price"]
        parsed.warnings.append(_("A sale price of 0 is left out, since the book would be free."))
    _read_edition(parsed, cells, profile)
    _read_isbn(parsed, [cells.get(name, "") for name in ("isbn13", "isbn")])
    return parsed


def _clean_cells(raw: Mapping[str, str], parsed: ParsedRow) -> dict[str, str]:
    cells = {}
    for name, cell in raw.items():
        if len(cell) > 4 and cell[0] not in "#'":
            cells[name] = cell
        elif not is_spreadsheet_error(cell):
            cells[name] = "" if name != "title" and is_blank(cell) else unescape_literal(cell)
        elif name == "sku":
            raise Invalid(_("Its SKU is the spreadsheet error %(cell)s.") % {"cell": cell[:40]})
        else:
            about = {"column": name, "cell": cell[:40]}
            parsed.warnings.append(_("The %(column)s cell is the error %(cell)s.") % about)
    return cells


def _read_edition(parsed: ParsedRow, cells: Mapping[str, str], profile: FileProfile) -> None:
    values = parsed.values
    parsed.work = work_label(cells, by_title=profile.groups_by_title)
    if parsed.work and not profile.groups_by_title:
        values["work_key"] = parsed.work
    if "note" in cells:
        values["note"] = _validated("note", cells["note"], Edition)
    if "signed" in cells:
        values["is_signed"] = bool(cells["signed"]) and read_yes_or_no(cells["signed"])
    for name, read in ALWAYS_SET.items():
        if cells.get(name):
            _read_or_warn(parsed, cells, name, read)
    for name in DATES:
        _read_or_warn(parsed, cells, name, read_date)
    _read_or_warn(parsed, cells, "pages", read_count)
    _read_or_warn(parsed, cells, "weight", partial(read_weight, heading=profile.weight_heading))


def _validated(name: str, cell: str, model: type[Book | Edition] = Book) -> str:
    column: Any = model._meta.get_field(name)
    try:
        column.run_validators(value := tidy(cell))
    except ValidationError as error:
        raise Invalid(f"{column.verbose_name}: {' '.join(error.messages)}") from error
    return value


def _read_names(parsed: ParsedRow, cells: Mapping[str, str], profile: FileProfile) -> None:
    if "authors" in cells:
        parsed.authors = read_authors(cells["authors"], profile.separators.authors)
    if "tags" in cells:
        parsed.tags = read_tags(cells["tags"], profile.separators.tags)
    if "publisher" in cells:
        parsed.publisher = read_name(cells["publisher"])
    if "series" in cells:
        has_own_column = "series_position" in cells
        if not has_own_column and (numbered := split_series(tidy(cells["series"]))):
            parsed.series, parsed.values["series_position"] = numbered
        else:
            parsed.series = read_name(cells["series"])
        if not parsed.series and not has_own_column:
            parsed.values["series_position"] = None


def _read_or_warn(
    parsed: ParsedRow, cells: Mapping[str, str], name: str, read: Callable[[str], object]
) -> None:
    if name in cells:
        try:
            parsed.values[name] = read(cells[name]) if cells[name] else None
        except BadCell as problem:
            parsed.warnings.append(str(problem))


def _read_isbn(parsed: ParsedRow, cells: list[str]) -> None:
    for cell in cells:
        if cell.strip('="'):
            try:
                parsed.values["isbn"] = read_isbn(cell)
                return
            except Invalid as problem:
                parsed.warnings.append(str(problem))
    parsed.has_damaged_isbn = any(cell.strip('="') for cell in cells)
