"""The columns of a catalogue file."""

from pathlib import Path

from django.utils.translation import gettext as _

from core.errors import Invalid
from core.tables.reader import Table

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
    "export_mark": ["exportmark"],
}
# As an export spells them, before its mark.
EXPORTED = [
    *("sku", "title", "authors", "isbn", "year", "language", "tags", "series", "series_position"),
    *("publisher", "price", "ebook_price", "stock", "listed", "description"),
]
PRICES = ("price", "ebook_price")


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
