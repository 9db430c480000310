"""Arranging a list. Each write takes the member's lock first, as all of a shelf's do."""

from collections.abc import Mapping

from django.utils.translation import gettext as _

from accounts.services import lock_members
from core.db import atomic_write
from core.errors import Conflict, Forbidden
from shop.catalogue.models import Book
from shop.discounts.models import Discount
from social.shelves.models import Audience, Shelf, ShelfItem
from social.shelves.services import change_entry, mark_book

FEATURE = "social.feature_shelf"


def _lock(shelf: Shelf) -> None:
    lock_members(shelf.member)
    if not (current := Shelf.objects.filter(pk=shelf.pk).first()):
        raise Conflict(_("This shelf has just been deleted."))
    shelf.name, shelf.audience = current.name, current.audience


def _shelves_holding(shelf: Shelf, book: Book) -> set[str]:
    return set(shelf.member.shelves.filter(entries__book=book).values_list("name", flat=True))


@atomic_write
def add_book(shelf: Shelf, book: Book) -> None:
    _lock(shelf)
    change_entry(shelf.member, book, shelves=_shelves_holding(shelf, book) | {shelf.name})


@atomic_write
def remove_book(shelf: Shelf, book: Book) -> None:
    _lock(shelf)
    if shelf.name in (holding := _shelves_holding(shelf, book)):
        mark_book(shelf.member, book, shelves=holding - {shelf.name})


@atomic_write
def arrange(shelf: Shelf, *, notes: Mapping[int, str], places: Mapping[int, int]) -> None:
    """By the ids of its items. Those given a place, counted from 1, move there."""
    _lock(shelf)
    for pk, note in notes.items():
        shelf.items.filter(pk=pk).update(note=note)
    if places:
        items = {
            item.pk: item
            for item in shelf.items.order_by(*ShelfItem.IN_ORDER).only("shelf", "position")
        }
        order = [item for pk, item in items.items() if pk not in places]
        for pk in sorted(places.keys() & items.keys(), key=places.__getitem__):
            order.insert(places[pk] - 1, items[pk])
        moved = [
            ShelfItem(pk=item.pk, position=n) for n, item in enumerate(order) if item.position != n
        ]
        ShelfItem.objects.bulk_update(moved, ["position"], batch_size=500)


@atomic_write
def describe(shelf: Shelf, **changes: object) -> None:
    """Sets its `description` or `is_featured`."""
    _lock(shelf)
    if changes.get("is_featured"):
        if not (shelf.member.is_staff and shelf.member.has_perm(FEATURE)):
            raise Forbidden(_("You may not make lists for the shop."))
        if shelf.audience != Audience.EVERYONE or shelf.member.is_private:
            raise Conflict(
                _("For a list of the shop’s, both the shelf and your profile must be public.")
            )
    elif "is_featured" in changes:
        Discount.objects.filter(shelf=shelf, is_active=True).update(is_active=False)
    if changes:
        Shelf.objects.filter(pk=shelf.pk).update(**changes)
