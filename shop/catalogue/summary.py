"""Keeps on a book's own row what a card needs from its editions, so a list takes one query."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from django.utils import timezone

from core.batches import batched, grouped
from core.db import atomic_write
from shop.catalogue import bulk, signals
from shop.catalogue.models import Availability, Book, Edition

# A card shows the first of these that any edition has.
BEST_FIRST = list(Availability)
AT_HAND = Availability.IN_STOCK, Availability.EBOOK
# Search sorts and filters by these.
SEARCHED = {"from_price", "main_price", "offers"}


def main_edition(book_sku: str, editions: Sequence[Edition]) -> Edition:
    """The edition that a book's own SKU stands for. `editions` are the book's, oldest first."""
    return min(editions, key=lambda edition: (edition.sku != book_sku, edition.is_ebook))


def summarize(book: Book, editions: Sequence[Edition]) -> list[str]:
    """Sets the book's summary, without saving it. Returns the columns that changed."""
    priced = [edition for edition in editions if edition.availability]
    offered = [edition for edition in priced if edition.can_be_ordered] or priced
    prices = {price for edition in offered if (price := edition.current_price) is not None}
    states = {edition.availability for edition in offered}
    main = [main_edition(book.sku, editions)] if editions else []
    quoted = [each for each in (*main, *(e for e in editions if e.is_ebook)) if each.availability]
    values: dict[str, Any] = {
        "main_price": quoted[0].current_price if quoted else None,
        "from_price": min(prices, default=None),
        "has_price_range": len(prices) > 1,
        "availability": next((state.value for state in BEST_FIRST if state in states), ""),
        "ebook_price": next((each.current_price for each in editions if each.is_ebook), None),
        "offers": _offers(priced),
        "stock": sum(edition.stock for edition in editions),
        "isbn": main[0].isbn if main else "",
        "summary_due_on": min(filter(None, map(Edition.next_change, editions)), default=None),
    }
    changed = [name for name, value in values.items() if getattr(book, name) != value]
    for name in changed:
        setattr(book, name, values[name])
    return changed


def _offers(priced: list[Edition]) -> dict[str, dict[str, object]]:
    """Of each format, the cheapest edition that is in stock, or else the cheapest."""
    offers = [(e.availability not in AT_HAND, e.current_price, str(e.format)) for e in priced]
    return {
        format: {"price": f"{price:.2f}", "in_stock": not is_out}
        for is_out, price, format in sorted(offers, reverse=True)
    }


def editions_by_book(books: Iterable[Book]) -> dict[int, list[Edition]]:
    """Oldest first. Each edition's `book` is the instance that was given."""
    by_id = {book.pk: book for book in books}
    editions = sorted(Edition.objects.filter(book__in=by_id), key=lambda edition: edition.pk)
    for edition in editions:
        edition.book = by_id[edition.book_id]
    return grouped([(edition.book_id, edition) for edition in editions])


def refresh_summaries(book_ids: Collection[int]) -> None:
    """Call it in the transaction that changed these books' editions."""
    for batch in batched(sorted(book_ids), 500):
        locked = Book.objects.filter(pk__in=batch).select_for_update().order_by("pk")
        books = list(locked.defer("description"))
        editions = editions_by_book(books)
        changed = [(book, summarize(book, editions[book.pk])) for book in books]
        bulk.update_columns(changed)
        if repriced := [book.pk for book, columns in changed if SEARCHED.intersection(columns)]:
            signals.books_repriced.send(Book, ids=repriced)


def refresh_due_summaries() -> None:
    """For the books with a sale that has begun or ended, or an edition that has come out."""
    due = Book.objects.filter(summary_due_on__lte=timezone.localdate())
    for batch in batched(list(due.values_list("pk", flat=True)), 500):
        atomic_write(refresh_summaries)(batch)
