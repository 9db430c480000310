"""A list of books as the API gives it, read as plain rows.

Each item equals `GET /books/SKU`. That route's models and schema would take ten times as long
for a hundred books, which have some three thousand tags between them.
"""

from collections import defaultdict
from decimal import Decimal
from typing import Any

from django.db import connection
from django.http import HttpRequest

from core.images import Picture
from shop.catalogue.models import Author, Book, Credit, Publisher, Series
from shop.search.tags import Tags
from shop.storefront import details
from shop.storefront.links import site_address
from shop.storefront.money import rounded

BOOKS = f"""
    SELECT book.id, sku, title, year, language, description, stock, series.name AS series,
        series_position, publisher.name AS publisher, cover, isbn, price, ebook_price,
        (ebook_file <> '' OR has_chapters) AS has_ebook
    FROM {Book._meta.db_table} book
    LEFT JOIN {Series._meta.db_table} series ON series.id = series_id
    LEFT JOIN {Publisher._meta.db_table} publisher ON publisher.id = publisher_id
    WHERE is_listed AND book.id IN"""
AUTHORS = f"""
    SELECT book_id, position, name FROM {Credit._meta.db_table}
    JOIN {Author._meta.db_table} author ON author.id = author_id
    WHERE book_id IN"""


def described(request: HttpRequest, ids: list[int], tags: Tags) -> list[dict[str, Any]]:
    """The listed books among these, in the same order."""
    if not ids:
        return []
    among = f"({', '.join(['%s'] * len(ids))})"
    authors = defaultdict(list)
    with connection.cursor() as cursor:
        cursor.execute(f"{AUTHORS} {among}", ids)
        for pk, _position, name in sorted(cursor.fetchall()):
            authors[pk].append(name)
        cursor.execute(f"{BOOKS} {among}", ids)
        _id, *columns = (column[0] for column in cursor.description)
        books = {pk: dict(zip(columns, row, strict=True)) for pk, *row in cursor.fetchall()}
    slugs = tags.slugs_of(ids)
    currency = details.current().currency

    def charged(price: Decimal | float | None) -> str | None:  # SQLite gives a float.
        return None if price is None else str(rounded(Decimal(str(price)), currency))

    def item(pk: int, book: dict[str, Any]) -> dict[str, Any]:
        position, has_ebook = book["series_position"], book.pop("has_ebook")
        return book | {
            "authors": authors[pk],
            "series_position": None if position is None else float(position),
            "cover": site_address(request, Picture(book["cover"]).url) if book["cover"] else None,
            "isbn": book["isbn"] or None,
            "tags": slugs[pk],
            "price": charged(book["price"]),
            "ebook_price": charged(book["ebook_price"]) if has_ebook else None,
            "currency": currency,
        }

    return [item(pk, books[pk]) for pk in ids if pk in books]
