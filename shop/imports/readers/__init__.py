"""A reader for each kind of catalogue file. They all yield rows with the fields in `COLUMNS`."""

from collections.abc import Sequence
from pathlib import Path

from core.tables.delimited import SourceFile
from core.tables.reader import Table
from shop.imports.columns import COLUMNS
from shop.imports.readers.base import Catalogue
from shop.imports.readers.onix import OnixFeed, is_xml
from shop.imports.readers.shopify import ShopifyExport
from shop.imports.readers.tables import PlainTable
from shop.imports.readers.woocommerce import WooCommerceExport


def open_catalogue(
    path: Path,
    encoding: str | None = None,
    sheet: str | None = None,
    name: str = "",
    columns: Sequence[Sequence[str]] = (),
) -> Catalogue:
    """Tells the kind from the content. `columns` are pairs of a heading and its chosen field."""
    file = SourceFile(path, name)
    if is_xml(file.start):
        return OnixFeed(file, encoding)
    table = Table(file, COLUMNS, encoding=encoding, sheet=sheet, any_header=True)
    readers = ShopifyExport, WooCommerceExport
    return next((each for each in readers if each.recognises(table)), PlainTable)(table, columns)
