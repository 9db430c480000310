"""The fields of a catalogue row, and the headings under which files have them."""

from django.utils.text import capfirst

from core.tables.reader import plain_heading

# Headings in lower case, without spaces or punctuation.
COUNTS = ["stock", "instock", "onhand", "inventory", "库存", "재고"]  # None can be a delivery.
COLUMNS = {
    "sku": ["sku", "sku#", "productcode", "itemcode", "stockcode", "itemnumber", "articlenumber"],
    "title": ["title", "booktitle", "name", "productname", "书名", "書名", "제목", "도서명"],
    "authors": [
        *("authors", "author", "authorname", "writer", "by", "primaryauthor", "authortext"),
        *("bookauthor", "作者", "著者", "저자"),
    ],
    "isbn13": ["isbn13", "ean", "ean13"],
    "isbn": ["isbn", "isbn#", "isbn10"],
    "year": [
        *("year", "publicationyear", "originalpublicationyear", "yearpublished", "pubyear"),
        *("publicationdate", "publishdate", "pubdate", "published", "出版年", "출판연도"),
    ],
    "language": ["language", "languagecode", "lang", "languages"],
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
    "stock": ["stock", "quantity", "qty", *COUNTS[1:]],
    "listed": ["listed", "islisted", "visible"],
    "work": ["work"],
    "format": ["format", "binding", "bookformat", "bookcovertype"],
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
    "cover_url": ["coverurl", "coverimage", "coverlink", "imageurl", "imagesrc"],
    "old_url": ["oldurl", "permalink"],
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
NAMING = {"title", "sku", "isbn", "isbn13"}
ACRONYMS = {"sku", "isbn", "isbn13", "url", "id"}

_FIELDS = {heading: field for field, headings in COLUMNS.items() for heading in headings}


def field_called(heading: str) -> str:
    return _FIELDS.get(plain_heading(heading, _FIELDS), "")


def field_label(field: str) -> str:
    """As the owner sees it: "Sale price" for `sale_price`."""
    words = [word.upper() if word in ACRONYMS else word for word in field.split("_")]
    return capfirst(" ".join(words))
