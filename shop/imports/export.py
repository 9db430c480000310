"""Writes the catalogue as rows that import back unchanged."""

import re
from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal
from itertools import islice
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from core.batches import grouped
from core.tables.writer import Cell
from core.text import caseless
from shop.catalogue import bulk
from shop.catalogue.edits import Edit
from shop.catalogue.models import Book, Credit, Tagging
from shop.catalogue.names import read_authors, read_name, read_tags
from shop.imports import marks
from shop.imports.cells import escape_literal, is_blank
from shop.imports.rows import EXPORTED
from shop.storefront import money
from shop.storefront.queries import shop_details

HEADER = [*EXPORTED, f"{marks.COLUMN} (keep this column)"]
BATCH_SIZE = 500


def book_rows(books: QuerySet[Book]) -> Iterator[list[Cell]]:
    """Oldest first. They are read in batches, since MySQL's driver keeps a result in memory."""
    currency, now = shop_details().currency, timezone.now()
    books = books.select_related("series", "publisher").order_by("pk")
    last_id = 0
    while batch := list(books.filter(pk__gt=last_id)[:BATCH_SIZE]):
        authors = _names(Credit.objects.filter(book__in=batch), "author__name")
        tags = _names(Tagging.objects.filter(book__in=batch), "tag__name")
        for book in batch:
            names = (
                _as_in_byline(authors[book.pk], book.byline),
                sorted(tags[book.pk], key=str.casefold),
            )
            yield [*_row(book, *names, currency), _mark(book, *names, currency, now)]
        moved = [book for book in batch if book.exported_stock != book.stock]
        for book in moved:
            book.exported_stock = book.stock
        bulk.update_columns((book, ["exported_stock"]) for book in moved)
        last_id = batch[-1].pk


def _names(links: QuerySet[Any], column: str) -> dict[int, list[str]]:
    return grouped(links.values_list("book_id", column))


def _row(book: Book, authors: list[str], tags: list[str], currency: str) -> list[Cell]:
    position = book.series_position
    return [
        escape_literal(book.sku),
        book.title if is_blank(book.title) else escape_literal(book.title),
        _joined(authors),
        book.isbn,
        book.year,
        escape_literal(book.language),
        _joined(tags),
        escape_literal(book.series.name) if book.series else "",
        None if position is None else position.normalize(),
        escape_literal(book.publisher.name) if book.publisher else "",
        _amount(book.price, currency),
        _amount(book.ebook_price, currency),
        book.stock,
        "yes" if book.is_listed else "no",
        escape_literal(book.description),
    ]


def _mark(book: Book, authors: list[str], tags: list[str], currency: str, now: datetime) -> str:
    row = Edit(
        book.sku,
        {name: getattr(book, name) for name in (*marks.VALUES, "stock")},
        read_authors(";".join(authors)),
        read_tags(";".join(tags)),
        *(read_name(str(named or "")) for named in (book.series, book.publisher)),
    )
    identity = marks.book_fingerprint(book.pk, book.added_at)
    return str(marks.Mark(book.sku, identity, now, currency, marks.cell_checksums(row)))


def _amount(price: Decimal | None, currency: str) -> Decimal | None:
    """1200 for yen and 12.00 for euros. A price from before a change of currency stays exact."""
    if price is None:
        return None
    return rounded if (rounded := money.round_money(price, currency)) == price else price


def _joined(names: list[str]) -> str:
    # The semicolon shows that "Woolf, Virginia" is one name.
    if len(names) == 1 and re.search("[,/|，、]", names[0]):
        return f"{names[0]};"
    return escape_literal("; ".join(names))


def _as_in_byline(authors: list[str], byline: str) -> list[str]:
    """The authors as this book spells them, which may differ in case: bell hooks, Bell Hooks."""
    pieces = iter(byline.split(", "))
    spelt = [", ".join(islice(pieces, name.count(", ") + 1)) for name in authors]
    return spelt if list(map(caseless, spelt)) == list(map(caseless, authors)) else authors
