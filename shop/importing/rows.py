"""What one row of a catalogue file says about a book."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from core.errors import Invalid
from core.text import caseless, tidy
from shop.catalogue.changes import Edit
from shop.catalogue.isbn import read_isbn
from shop.catalogue.models import MAX_DESCRIPTION, Book
from shop.catalogue.names import Names, read_authors, read_name, read_tags
from shop.importing.cells import (
    Doubtful,
    is_blank,
    is_spreadsheet_error,
    read_position,
    read_sku,
    read_stock,
    read_year,
    read_yes_or_no,
    without_literal_mark,
)
from shop.importing.columns import PRICES
from shop.importing.prices import read_price
from shop.importing.series import split_series
from shop.importing.survey import Survey

TOTALS = {"total", "totals", "grand total", "subtotal", "sum", "合计", "合計", "합계"}


@dataclass
class Entry:
    sku: str = ""
    values: dict[str, Any] = field(default_factory=dict)
    authors: Names | None = None
    tags: Names | None = None
    series: Names | None = None
    publisher: Names | None = None
    has_damaged_isbn: bool = False
    # Cells that were left out, while the rest of the row was taken.
    warnings: list[str] = field(default_factory=list)

    def edit(self, sku: str) -> Edit:
        return Edit(sku, self.values, self.authors, self.tags, self.series, self.publisher)


def read_entry(written: Mapping[str, str], survey: Survey) -> Entry:
    """An empty cell empties its field, except for the title, ISBN, stock and listed."""
    entry = Entry()
    cells, values = _meant(written, entry), entry.values
    naming = [cells[name] for name in ("sku", "title", "authors", "isbn") if cells.get(name)]
    if len(naming) == 1 and caseless(naming[0]).rstrip(":") in TOTALS:
        raise Invalid(_("It is a row of totals."))
    entry.sku = _checked("sku", read_sku(cells.get("sku", "")))
    if title := _checked("title", cells.get("title", "")):
        values["title"] = title
    if "language" in cells:
        values["language"] = _checked("language", cells["language"])
    if len(cells.get("description", "")) > MAX_DESCRIPTION:
        entry.warnings.append(_("The description has over %d characters.") % MAX_DESCRIPTION)
    elif "description" in cells:
        values["description"] = cells["description"]
    if cells.get("stock"):
        values["stock"] = read_stock(cells["stock"])
    if cells.get("listed"):
        values["is_listed"] = read_yes_or_no(cells["listed"])
    _read_names(entry, cells, survey)
    if not survey.year_is_a_flag:
        _read_or_warn(entry, cells, "year", read_year)
    _read_or_warn(entry, cells, "series_position", read_position)
    for name in PRICES:
        is_foreign = name in survey.foreign_columns
        read = partial(read_price, currency=survey.currency, unmarked_is_foreign=is_foreign)
        _read_or_warn(entry, cells, name, read)
    _read_isbn(entry, [cells.get(name, "") for name in ("isbn13", "isbn")])
    return entry


def _meant(written: Mapping[str, str], entry: Entry) -> dict[str, str]:
    cells = {}
    for name, cell in written.items():
        if len(cell) > 4 and cell[0] not in "#'":
            cells[name] = cell
        elif not is_spreadsheet_error(cell):
            cells[name] = "" if name != "title" and is_blank(cell) else without_literal_mark(cell)
        elif name == "sku":
            raise Invalid(_("Its SKU is the spreadsheet error %(cell)s.") % {"cell": cell[:40]})
        else:
            about = {"column": name, "cell": cell[:40]}
            entry.warnings.append(_("The %(column)s cell is the error %(cell)s.") % about)
    return cells


def _checked(name: str, cell: str) -> str:
    column: Any = Book._meta.get_field(name)
    try:
        column.run_validators(value := tidy(cell))
    except ValidationError as error:
        raise Invalid(f"{column.verbose_name}: {' '.join(error.messages)}") from error
    return value


def _read_names(entry: Entry, cells: Mapping[str, str], survey: Survey) -> None:
    if "authors" in cells:
        entry.authors = read_authors(cells["authors"], survey.separators.authors)
    if "tags" in cells:
        entry.tags = read_tags(cells["tags"], survey.separators.tags)
    if "publisher" in cells:
        entry.publisher = read_name(cells["publisher"])
    if "series" in cells:
        has_own_column = "series_position" in cells
        if not has_own_column and (numbered := split_series(tidy(cells["series"]))):
            entry.series, entry.values["series_position"] = numbered
        else:
            entry.series = read_name(cells["series"])
        if not entry.series and not has_own_column:
            entry.values["series_position"] = None


def _read_or_warn(
    entry: Entry, cells: Mapping[str, str], name: str, read: Callable[[str], object]
) -> None:
    if name in cells:
        try:
            entry.values[name] = read(cells[name]) if cells[name] else None
        except Doubtful as problem:
            entry.warnings.append(str(problem))


def _read_isbn(entry: Entry, cells: list[str]) -> None:
    for cell in cells:
        if cell.strip('="'):
            try:
                entry.values["isbn"] = read_isbn(cell)
                return
            except Invalid as problem:
                entry.warnings.append(str(problem))
    entry.has_damaged_isbn = any(cell.strip('="') for cell in cells)
