"""What one row of a catalogue file says about a book."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from django.core.exceptions import ValidationError

from core.errors import Invalid
from core.text import caseless, tidy
from shop.catalogue.isbn import read_isbn
from shop.catalogue.models import Book
from shop.catalogue.names import Names, read_authors, read_tags
from shop.importing.cells import (
    ForeignPrice,
    is_blank,
    is_spreadsheet_error,
    read_price,
    read_stock,
    read_year,
)
from shop.importing.separators import Separators
from shop.storefront import details

# Headings in lower case, without spaces or punctuation.
COLUMNS = {
    "sku": ["sku", "productcode", "itemcode", "stockcode", "itemnumber", "articlenumber"],
    "title": ["title", "booktitle", "name", "productname", "书名", "書名", "제목", "도서명"],
    "authors": ["authors", "author", "authorname", "writer", "by", "作者", "著者", "저자"],
    "isbn13": ["isbn13", "ean", "ean13"],
    "isbn": ["isbn", "isbn10"],
    "year": [
        *("year", "publicationyear", "originalpublicationyear", "yearpublished", "pubyear"),
        *("publicationdate", "publishdate", "pubdate", "published"),
    ],
    "language": ["language", "languagecode", "lang"],
    "tags": ["tags", "tag", "genres", "genre", "categories", "category", "subjects", "keywords"],
    "description": ["description", "blurb", "summary", "synopsis"],
    "price": ["price", "listprice", "retailprice", "rrp", "定价", "价格", "価格", "가격", "정가"],
    "stock": ["stock", "quantity", "qty", "instock", "onhand", "inventory", "库存", "재고"],
}
TOTALS = {"total", "totals", "grand total", "subtotal", "sum", "合计", "合計", "합계"}


@dataclass
class Entry:
    sku: str = ""
    values: dict[str, Any] = field(default_factory=dict)
    authors: Names | None = None
    tags: Names | None = None
    # Cells that were left out, while the rest of the row was taken.
    warnings: list[str] = field(default_factory=list)


def read_entry(cells: Mapping[str, str], separators: Separators) -> Entry:
    """An empty cell empties its field; but an empty title, ISBN or stock changes nothing."""
    failed = {name: cell for name, cell in cells.items() if is_spreadsheet_error(cell)}
    if "sku" in failed:
        raise Invalid(f"Its SKU is the spreadsheet error {failed['sku']}.")
    cells = {name: cell for name, cell in cells.items() if name not in failed}
    cells = {name: "" if name != "title" and is_blank(c) else c for name, c in cells.items()}
    naming = [cells[name] for name in ("sku", "title", "authors", "isbn") if cells.get(name)]
    if len(naming) == 1 and caseless(naming[0]).rstrip(":") in TOTALS:
        raise Invalid("It is a row of totals.")
    entry = Entry(sku=_checked("sku", tidy(cells.get("sku", ""))))
    entry.warnings += (f"The {name} cell is the error {cell}." for name, cell in failed.items())
    values = entry.values
    if cells.get("title"):
        values["title"] = _checked("title", tidy(cells["title"]))
    if "language" in cells:
        values["language"] = _checked("language", tidy(cells["language"]))
    if "description" in cells:
        values["description"] = "\n".join(cells["description"].splitlines())
    if cells.get("stock"):
        values["stock"] = read_stock(cells["stock"])
    if "authors" in cells:
        entry.authors = read_authors(cells["authors"], separators.authors)
    if "tags" in cells:
        entry.tags = read_tags(cells["tags"], separators.tags)
    _read_or_warn(entry, cells, "year", read_year, Invalid)
    _read_or_warn(
        entry, cells, "price", lambda c: read_price(c, details.current().currency), ForeignPrice
    )
    _read_isbn(entry, [cells.get(name, "") for name in ("isbn13", "isbn")])
    return entry


def _checked(name: str, value: str) -> str:
    column: Any = Book._meta.get_field(name)
    try:
        column.run_validators(value)
    except ValidationError as error:
        raise Invalid(f"{column.verbose_name}: {' '.join(error.messages)}") from error
    return value


def _read_or_warn(
    entry: Entry,
    cells: Mapping[str, str],
    name: str,
    read: Callable[[str], object],
    tolerated: type[Invalid],
) -> None:
    if name in cells:
        try:
            entry.values[name] = read(cells[name]) if cells[name] else None
        except tolerated as problem:
            entry.warnings.append(str(problem))


def _read_isbn(entry: Entry, cells: list[str]) -> None:
    for cell in cells:
        if cell.strip('="'):
            try:
                entry.values["isbn"] = read_isbn(cell)
                return
            except Invalid as problem:
                entry.warnings.append(str(problem))
