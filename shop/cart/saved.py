"""Saved for later. A line is written to its new place before it leaves the old one."""

from collections.abc import Sequence

from accounts.models import Member
from accounts.services import lock_members
from core.db import after_commit, atomic_write
from shop.cart.cart import Cart, Line
from shop.cart.models import SavedLine
from shop.catalogue.models import Book

# Five full carts. Past it, the oldest lines make way.
MAX_SAVED = 1000


def lines_of(member: Member) -> list[Line]:
    saved = member.saved_lines.select_related("book").filter(book__is_listed=True)
    return [Line(line.book, line.quantity, line.format) for line in saved]


@atomic_write
def save_for_later(member: Member, lines: Sequence[Line]) -> None:
    """Moves these lines out of the member's cart. A book saved twice keeps the larger quantity."""
    lock_members(member)
    for line in lines:
        saved, _is_new = member.saved_lines.get_or_create(
            book=line.book, format=line.format, defaults={"quantity": line.quantity}
        )
        if saved.quantity < line.quantity:
            member.saved_lines.filter(pk=saved.pk).update(quantity=line.quantity)
    surplus = list(member.saved_lines.values_list("pk", flat=True)[MAX_SAVED:])
    SavedLine.objects.filter(pk__in=surplus).delete()
    after_commit(Cart.of_member(member).take, {line.item: line.quantity for line in lines})


def move_to_cart(member: Member, book: Book, format: str) -> bool:
    """False if the book was not saved."""
    if saved := member.saved_lines.filter(book=book, format=format).first():
        Cart.of_member(member).raise_to(book, saved.quantity, format)
        saved.delete()
    return saved is not None


def remove(member: Member, book: Book, format: str) -> None:
    member.saved_lines.filter(book=book, format=format).delete()
