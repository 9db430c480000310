"""Reads lists. A book and its note are shown to whoever may see the book's entry."""

from typing import NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import Http404
from django.shortcuts import get_object_or_404

from accounts.models import Member
from shop.catalogue.models import Book
from social.shelves.models import Shelf, ShelfItem
from social.shelves.queries import is_visible_to

PICKS_ON_A_BOOK = 3


def items_shown_to(viewer: Member | None) -> QuerySet[ShelfItem]:
    items = ShelfItem.objects.filter(is_visible_to(viewer, "entry__"))
    own_or_listed = Q(entry__book__is_listed=True) | (Q(entry__member=viewer) if viewer else Q())
    return items.filter(own_or_listed).order_by(*ShelfItem.IN_ORDER)


def list_for(viewer: Member | None, pk: int) -> Shelf:
    """Others see a list only if they may see a book on it."""
    shelf = get_object_or_404(Shelf.objects.select_related("member"), pk=pk)
    if shelf.member != viewer and not items_shown_to(viewer).filter(shelf=shelf).exists():
        raise Http404
    return shelf


def with_books(items: QuerySet[ShelfItem]) -> QuerySet[ShelfItem]:
    return items.select_related("entry__book").defer("entry__book__description")


def staff_picks() -> QuerySet[ShelfItem]:
    return items_shown_to(None).filter(shelf__is_featured=True, shelf__member__is_staff=True)


def shops_lists() -> QuerySet[Shelf]:
    shown = Exists(staff_picks().filter(shelf=OuterRef("pk")))
    return Shelf.objects.filter(shown, is_featured=True).select_related("member").order_by("-pk")


class Pick(NamedTuple):
    """Plain values, since pages cache it."""

    book_id: int
    note: str
    signature: str
    shelf_id: int
    shelf_name: str


def as_picks(items: QuerySet[ShelfItem]) -> list[Pick]:
    return [
        Pick(item.entry.book_id, item.note, str(item.shelf.member), item.shelf_id, item.shelf.name)
        for item in items.select_related("entry", "shelf__member")
    ]


def picks_of(book: Book) -> list[Pick]:
    noted = staff_picks().filter(entry__book=book).exclude(note="")
    return as_picks(noted.order_by("-pk")[:PICKS_ON_A_BOOK])
