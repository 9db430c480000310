"""Writes the catalogue as rows that import back unchanged."""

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
from shop.catalogue.edits import EDITION_FIELDS, Edit
from shop.catalogue.models import Book, Credit, Edition, Tagging
from shop.catalogue.names import read_authors, read_name, read_tags, with_role
from shop.catalogue.summary import editions_by_book
from shop.imports import marks
from shop.imports.bylines import MAY_BE_SEVERAL
from shop.imports.cells import escape_literal, is_blank
from shop.imports.columns import EXPORTED
from shop.imports.rows import work_label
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
        credits = Credit.objects.filter(book__in=batch).values_list("book", "author__name", "role")
        authors = grouped((pk, with_role(name, role)) for pk, name, role in credits)
        tags = grouped(Tagging.objects.filter(book__in=batch).values_list("book", "tag__name"))
        editions, exported = editions_by_book(batch), []
        for book in batch:
            names = (
                _as_in_byline(authors[book.pk], book.byline),
                sorted(tags[book.pk], key=str.casefold),
            )
            # An e-book that has only a price is a cell of the other rows.
            own = [each for each in editions[book.pk] if not _is_only_a_price(each)] or editions[
                book.pk
            ]
            ebook = next((each for each in editions[book.pk] if each.is_ebook), None)
            shared: dict[str, Any] = {
                "work": book.sku if len(own) > 1 else "",
                "ebook_price": ebook and ebook.price,
            }
            for edition in own:
                row = _row(edition, *names, currency, **shared)
                yield [*row, _mark(edition, *names, currency, now, **shared)]
            exported += own
        moved = [edition for edition in exported if edition.exported_stock != edition.stock]
        for edition in moved:
            edition.exported_stock = edition.stock
        bulk.update_columns((edition, ["exported_stock"]) for edition in moved)
        last_id = batch[-1].pk


def _is_only_a_price(edition: Edition) -> bool:
    details = edition.isbn, edition.note, edition.pages, edition.release_date
    return not (edition.has_own_sku or any(details) or edition.sale_price is not None)


def _row(
    edition: Edition,
    authors: list[str],
    tags: list[str],
    currency: str,
    *,
    work: str,
    ebook_price: Decimal | None,
) -> list[Cell]:
    book, position = edition.book, edition.book.series_position
    return [
        escape_literal(edition.sku),
        book.title if is_blank(book.title) else escape_literal(book.title),
        _joined(authors),
        edition.isbn,
        book.year,
        escape_literal(book.language),
        _joined(tags),
        escape_literal(book.series.name) if book.series else "",
        None if position is None else position.normalize(),
        escape_literal(book.publisher.name) if book.publisher else "",
        _amount(edition.price, currency),
        _amount(ebook_price, currency),
        edition.stock,
        "yes" if book.is_listed else "no",
        escape_literal(book.description),
        escape_literal(work),
        *(edition.format, edition.condition, escape_literal(edition.note)),
        "yes" if edition.is_signed else "no",
        *(_amount(edition.sale_price, currency), edition.sale_from, edition.sale_until),
        *(edition.weight, edition.pages, edition.release_date, edition.preorder_limit),
    ]


def _mark(
    edition: Edition,
    authors: list[str],
    tags: list[str],
    currency: str,
    now: datetime,
    *,
    work: str,
    ebook_price: Decimal | None,
) -> str:
    book, names = edition.book, (*marks.VALUES, *marks.EDITION_VALUES, "stock")
    values = {name: getattr(edition if name in EDITION_FIELDS else book, name) for name in names}
    row = Edit(
        edition.sku,
        values
        | {"ebook_price": ebook_price, "work_key": work_label({"work": work}, by_title=False)},
        read_authors(";".join(authors)),
        read_tags(";".join(tags)),
        read_name(str(book.series or "")),
        read_name(str(book.publisher or "")),
    )
    identity = marks.fingerprint(edition.pk, edition.added_at)
    return str(marks.Mark(edition.sku, identity, now, currency, marks.cell_checksums(row)))


def _amount(price: Decimal | None, currency: str) -> Decimal | None:
    """1200 for yen and 12.00 for euros. A price from before a change of currency stays exact."""
    if price is None:
        return None
    return rounded if (rounded := money.round_money(price, currency)) == price else price


def _joined(names: list[str]) -> str:
    # A semicolon at the end shows that "Woolf, Virginia" is one name, and is to stay as it is.
    joined = "; ".join(names)
    return f"{joined};" if MAY_BE_SEVERAL.search(joined) else escape_literal(joined)


def _as_in_byline(authors: list[str], byline: str) -> list[str]:
    """The authors as this book spells them, which may differ in case: bell hooks, Bell Hooks."""
    pieces = iter(byline.split(", "))
    spelt = [", ".join(islice(pieces, name.count(", ") + 1)) for name in authors]
    return spelt if list(map(caseless, spelt)) == list(map(caseless, authors)) else authors
