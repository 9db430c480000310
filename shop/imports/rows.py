"""Parses the rows of a catalogue file."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from urllib.parse import unquote

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from core.errors import Invalid
from core.text import caseless, tidy
from shop.catalogue.blurbs import read_blurb
from shop.catalogue.edits import EDITION_FIELDS, NAME_FIELDS, Edit
from shop.catalogue.isbn import read_isbn
from shop.catalogue.models import MAX_DESCRIPTION, Book, Edition, FormerAddress
from shop.catalogue.names import Names, read_authors, read_name, read_tags
from shop.imports import marks
from shop.imports.bylines import BylineStyle, find_style, obvious_separator, split_byline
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
from shop.imports.columns import DATES, EXPORTED, PRICES
from shop.imports.models import MAX_URL
from shop.imports.readers.base import Catalogue
from shop.storefront.queries import shop_details

IDENTIFYING_COLUMNS = {"sku", "isbn", "isbn13", "title", "authors", "format", "condition"}
# A file with this many of an export's own headings is taken for one.
HEADINGS_OF_AN_EXPORT = 12
# This many cells of a column are enough to tell how it separates names.
CELLS_SAMPLED = 5000


@dataclass(frozen=True)
class FileProfile:
    """What a first pass through the file finds, and no single row can tell."""

    skus: set[str]
    bylines: BylineStyle
    tag_separators: str
    currency: str
    foreign_columns: set[str]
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
    is_feed: bool


def work_label(cells: Mapping[str, str], *, by_title: bool) -> str:
    """The same for the rows of one work, or empty."""
    if not by_title:
        return "" if is_blank(text := cells.get("work", "")) else caseless(read_sku(text))[:200]
    names = [caseless(cells.get(name, "")) for name in ("title", "authors")]
    return "\n".join(names) if all(names) else ""


def profile_file(file: Catalogue) -> FileProfile:
    skus, headings = set(), file.headings
    samples: dict[str, list[str]] = {"authors": [], "tags": []}
    prices: dict[str, Counter[str]] = {name: Counter() for name in PRICES if name in headings}
    bare_titles, marked = set(), Counter[str]()
    works = defaultdict(list)
    by_title = "work" not in headings and bool(headings.keys() & {"format", "condition"})
    for row in () if file.is_feed else file:  # A feed leaves nothing open.
        cells = row.cells
        skus.add(sku := read_sku(cells.get("sku", "")))
        if label := work_label(cells, by_title=by_title):
            works[label].append(sku)
        if not (sku or cells.get("isbn") or cells.get("isbn13")):
            bare_titles.add(caseless(cells.get("title", "")))
        if "sku" not in headings:
            marked[cells.get(marks.COLUMN, "")] += 1
        for name, sample in samples.items():
            # Plain names are kept only at first, so that a late list of names is still seen.
            cell = cells.get(name, "")[:1000]
            if len(sample) < CELLS_SAMPLED and (len(sample) < 500 or re.search("[,;/|]", cell)):
                sample.append(cell)
        for name, seen in prices.items():
            seen[cells.get(name, "")] += 1
    currency = shop_details().currency
    has_marks = marks.COLUMN in headings
    is_export = len(set(EXPORTED).intersection(headings.values())) >= HEADINGS_OF_AN_EXPORT
    return FileProfile(
        skus,
        find_style(samples["authors"]),
        ";" if file.is_feed else obvious_separator(samples["tags"]) or ",，、",
        currency,
        {
            name
            for name, seen in prices.items()
            if is_foreign_column(headings[name], seen, currency)
        },
        bare_titles,
        has_marks=has_marks,
        single_marks={mark for mark, count in marked.items() if count == 1},
        is_unmarked_export=is_export and not has_marks,
        is_stock_list=headings.keys() - IDENTIFYING_COLUMNS == {"stock"},
        works={label: listed for label, listed in works.items() if len(listed) > 1},
        groups_by_title=by_title,
        weight_heading=headings.get("weight", ""),
        is_feed=file.is_feed,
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
    notes: list[str] = field(default_factory=list)  # What was taken, but may be misread.
    cover_url: str = ""
    old_path: str = ""

    def edit(self, sku: str, work: str = "", *, keeps_tags: bool = False) -> Edit:
        names = self.authors, self.tags, self.series, self.publisher
        return Edit(sku, self.values, *names, work, keeps_tags=keeps_tags)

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
        text = cells["description"]
        values["description"] = text if profile.has_marks else read_blurb(text)
    if cells.get("stock"):
        values["stock"] = read_stock(cells["stock"])
    if cells.get("listed"):
        values["is_listed"] = read_yes_or_no(cells["listed"])
    _read_names(parsed, cells, profile)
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
    _read_urls(parsed, cells)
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
        names, doubt = cells["authors"], ""
        if not profile.has_marks:
            names, doubt = split_byline(names, profile.bylines)
        parsed.authors = read_authors(names)
        parsed.notes += filter(None, [doubt])
    if "tags" in cells:
        parsed.tags = read_tags(cells["tags"], profile.tag_separators)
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
    """A damaged cell needs no remark if the other column has the ISBN."""
    problems = []
    for cell in cells:
        if cell.strip('="[]'):
            try:
                parsed.values["isbn"] = read_isbn(cell)
                return
            except Invalid as problem:
                problems.append(str(problem))
    parsed.warnings += problems[-1:]
    parsed.has_damaged_isbn = bool(problems)


def _read_urls(parsed: ParsedRow, cells: Mapping[str, str]) -> None:
    if re.fullmatch(rf"(?i)https?://.{{1,{MAX_URL - 8}}}", url := cells.get("cover_url", "")):
        parsed.cover_url = url
    elif url:
        parsed.warnings.append(_("The cover “%s” is not a web address.") % url[:40])
    if old_url := cells.get("old_url"):
        path = re.sub(r"^(\w+:)?//[^/]*|[?#].*", "", old_url)
        parsed.old_path = FormerAddress.plain(unquote(path))
