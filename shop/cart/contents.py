"""What the cart's page lists: the cart and what is saved for later, in one query."""

from typing import Any, NamedTuple

from django.db.models import OuterRef, QuerySet

from accounts.models import Member
from core.db import rows_of
from core.prepared import prepared
from shop.cart.cart import Cart, Line
from shop.cart.ebooks import mark_repeats
from shop.cart.models import SavedLine
from shop.catalogue.models import Book


class Contents(NamedTuple):
    lines: list[Line]
    saved: list[Line]  # The latest first.


def contents(cart: Cart | None, member: Member | None) -> Contents:
    if cart is None:
        return Contents([], [])
    quantities = cart.quantities()
    books: dict[int, Any] = {
        book.pk: book for book in _books([item.book_id for item in quantities], member)
    }
    saved = {
        pk: Line(book, quantity, format)
        for book in books.values()
        if member and book.is_listed
        for pk, quantity, format in book.saved_rows or []
    }
    lines = mark_repeats(cart.lines_among(quantities, books), member)
    return Contents(lines, [saved[pk] for pk in sorted(saved, reverse=True)])


@prepared
def _books(ids: list[int], member: Member | None) -> QuerySet[Book]:
    books = Book.objects.only(*Book.CARD_FIELDS)
    if member is None:
        return books.filter(pk__in=ids)
    saved = SavedLine.objects.filter(member=member)
    of_book = saved.filter(book=OuterRef("pk"))
    books = books.annotate(saved_rows=rows_of(of_book, "pk", "quantity", "format"))
    return books.filter(pk__in=ids).union(books.filter(pk__in=saved.values("book")), all=True)
