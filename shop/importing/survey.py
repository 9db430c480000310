"""A first look through a file, for what no single row can tell."""

from collections import Counter
from dataclasses import dataclass

from core.tables.reading import Table
from shop.importing.cells import read_sku
from shop.importing.columns import PRICES
from shop.importing.prices import is_foreign_column
from shop.importing.separators import Separators, find_separators
from shop.storefront import details

FLAGS = {"", "1", "0", "-1"}


@dataclass(frozen=True)
class Survey:
    skus: set[str]
    separators: Separators
    currency: str
    foreign_columns: set[str]
    # Some shops export a column "Published" that says whether, not when.
    year_is_a_flag: bool


def survey_of(table: Table) -> Survey:
    skus, years, authors, tags = set(), set(), [], []
    prices: dict[str, Counter[str]] = {name: Counter() for name in PRICES if name in table.headings}
    for row in table:
        skus.add(read_sku(row.cells.get("sku", "")))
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
    return Survey(skus, find_separators(authors, tags), currency, foreign, is_flag)
