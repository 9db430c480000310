"""A first look through a file, for what no single row can tell."""

from collections import Counter
from dataclasses import dataclass

from core.tables.reader import Table
from core.text import caseless
from shop.importing import marks
from shop.importing.cells import read_sku
from shop.importing.columns import EXPORTED, PRICES
from shop.importing.prices import is_foreign_column
from shop.importing.separators import Separators, find_separators
from shop.storefront import details

FLAGS = {"", "1", "0", "-1"}
NAMING = {"sku", "isbn", "isbn13", "title", "authors"}
# A file with this many of an export's own headings is taken for one.
HEADINGS_OF_AN_EXPORT = 12


@dataclass(frozen=True)
class Survey:
    skus: set[str]
    separators: Separators
    currency: str
    foreign_columns: set[str]
    # Some shops export a column "Published" that says whether, not when.
    year_is_a_flag: bool
    # Of the rows that have neither a SKU nor an ISBN, and so need their book for themselves.
    bare_titles: set[str]
    has_marks: bool
    # In a file without SKUs, the marks that were not copied to another row.
    single_marks: set[str]
    # An export from before there were marks, or one whose marks were deleted.
    is_unmarked_export: bool
    # It says nothing of its books but their stock, so each figure is meant.
    is_stock_list: bool


def survey_of(table: Table) -> Survey:
    skus, years, authors, tags = set(), set(), [], []
    prices: dict[str, Counter[str]] = {name: Counter() for name in PRICES if name in table.headings}
    bare_titles, marked = set(), Counter[str]()
    for row in table:
        skus.add(sku := read_sku(row.cells.get("sku", "")))
        if not (sku or row.cells.get("isbn") or row.cells.get("isbn13")):
            bare_titles.add(caseless(row.cells.get("title", "")))
        if "sku" not in table.headings:
            marked[row.cells.get(marks.COLUMN, "")] += 1
        years.add(row.cells.get("year", "").strip())
        authors.append(row.cells.get("authors", ""))
        tags.append(row.cells.get("tags", ""))
        for name, cells in prices.items():
            cells[row.cells.get(name, "")] += 1
    currency = details.current().currency
    foreign = {
        name
        for name, cells in prices.items()
        if is_foreign_column(table.headings[name], cells, currency)
    }
    is_flag = table.headings.get("year", "").strip().lower() == "published" and years <= FLAGS
    has_marks = marks.COLUMN in table.headings
    is_export = len(set(EXPORTED).intersection(table.headings.values())) >= HEADINGS_OF_AN_EXPORT
    return Survey(
        skus,
        find_separators(authors, tags),
        currency,
        foreign,
        is_flag,
        bare_titles,
        has_marks=has_marks,
        single_marks={mark for mark, count in marked.items() if count == 1},
        is_unmarked_export=is_export and not has_marks,
        is_stock_list=table.headings.keys() - NAMING == {"stock"},
    )
