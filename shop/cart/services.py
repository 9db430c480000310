"""Giving a guest a cart, and moving lines between the cart and "saved for later".

A line is written to its new place before it leaves the old one, so a failure cannot lose it.
"""

import secrets
from collections.abc import Sequence

from django.http import HttpRequest

from accounts.models import Member
from accounts.services import lock_members
from core.db import after_commit, atomic_write
from shop.cart.cart import Cart, Line
from shop.cart.models import SavedLine
from shop.cart.queries import GUEST_CART, existing_cart
from shop.catalogue.models import Edition

MAX_SAVED = 1000  # Five full carts. Beyond it, the oldest lines are deleted.


def get_or_create_cart(request: HttpRequest) -> Cart:
    """This is the only thing that gives a guest a session."""
    if cart := existing_cart(request):
        return cart
    token = request.session[GUEST_CART] = secrets.token_urlsafe(16)
    return Cart.of_guest(token)


@atomic_write
def save_for_later(member: Member, lines: Sequence[Line]) -> None:
    """Moves these lines out of the member's cart. A book saved twice keeps the larger quantity."""
    lock_members(member)
    for line in lines:
        saved, _is_new = member.saved_lines.get_or_create(
            edition=line.edition, defaults={"quantity": line.quantity}
        )
        if saved.quantity < line.quantity:
            member.saved_lines.filter(pk=saved.pk).update(quantity=line.quantity)
    surplus = list(member.saved_lines.values_list("pk", flat=True)[MAX_SAVED:])
    SavedLine.objects.filter(pk__in=surplus).delete()
    after_commit(Cart.of_member(member).subtract, lines)


def move_to_cart(member: Member, edition: Edition) -> bool:
    """Returns False if the book was not saved."""
    if saved := member.saved_lines.filter(edition=edition).first():
        Cart.of_member(member).raise_to(edition, saved.quantity)
        saved.delete()
    return saved is not None


def remove_saved(member: Member, edition: Edition) -> None:
    member.saved_lines.filter(edition=edition).delete()
