"""A list of books as the API gives it, read as plain rows.

Each item equals `GET /books/SKU`. That route's models and schema would take ten times as long
for a hundred books, which have some three thousand tags between them.
"""

from collections import defaultdict
from decimal import Decimal
from typing import Any

from django.http import HttpRequest

from core.images import Picture
from shop.catalogue.models import Book, Credit
from shop.search.tags import Tags
from shop.storefront import details
from shop.storefront.links import site_address
from shop.storefront.money import rounded

AS_STORED = "sku", "title", "year", "language", "description", "stock"
WORKED_ON = "pk", "series__name", "series_position", "publisher__name", "cover", "isbn"
PRICES = "price", "ebook_price", "ebook_file"


def described(request: HttpRequest, ids: list[int], tags: Tags) -> list[dict[str, Any]]:
    """The listed books among these, in the same order."""
    rows = Book.objects.listed().filter(pk__in=ids).values(*AS_STORED, *WORKED_ON, *PRICES)
    books = {row["pk"]: row for row in rows}
    authors = defaultdict(list)
    for pk, name in Credit.objects.filter(book__in=ids).values_list("book", "author__name"):
        authors[pk].append(name)
    slugs = tags.slugs_of(ids)
    currency = details.current().currency

    def charged(price: Decimal | None) -> str | None:
        return None if price is None else str(rounded(price, currency))

    def item(book: Any) -> dict[str, Any]:
        position = book["series_position"]
        return {name: book[name] for name in AS_STORED} | {
            "authors": authors[book["pk"]],
            "series": book["series__name"],
            "series_position": None if position is None else float(position),
            "publisher": book["publisher__name"],
            "cover": site_address(request, Picture(book["cover"]).url) if book["cover"] else None,
            "isbn": book["isbn"] or None,
            "tags": slugs[book["pk"]],
            "price": charged(book["price"]),
            "ebook_price": charged(book["ebook_price"]) if book["ebook_file"] else None,
            "currency": currency,
        }

    return [item(books[pk]) for pk in ids if pk in books]
