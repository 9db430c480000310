"""Reads of a visitor's cart and of what a member has saved for later."""

from collections.abc import Sequence
from dataclasses import replace

from django.http import HttpRequest
from django.utils.translation import gettext as _

from accounts.auth import signed_in
from accounts.models import Member
from core.db import fetch
from shop.cart.cart import Cart, Line
from shop.catalogue.queries import editions_by_id
from shop.orders.queries import ordered_ebooks

GUEST_CART = "guest_cart"  # The session entry that holds the token of a guest's cart.
SAVED = "SELECT edition_id, quantity FROM shop_savedline WHERE member_id = %s ORDER BY id DESC"


def existing_cart(request: HttpRequest) -> Cart | None:
    if member := signed_in(request):
        return Cart.of_member(member)
    token = request.session.get(GUEST_CART)
    return Cart.of_guest(token) if token else None


def cart_and_saved_lines(cart: Cart | None, member: Member | None) -> tuple[list[Line], list[Line]]:
    """Both lists of the cart's page. The latest saved line comes first."""
    if cart is None:
        return [], []
    quantities, saved = cart.quantities(), dict(fetch(SAVED, member.pk) if member else [])
    editions = editions_by_id({*quantities, *saved})
    lines = mark_ordered_ebooks(cart.build_lines(quantities, editions), member)
    kept = [Line(editions[pk], quantity) for pk, quantity in saved.items() if pk in editions]
    return lines, [line for line in kept if line.book.is_listed]


def saved_lines(member: Member) -> list[Line]:
    saved = member.saved_lines.select_related("edition__book").filter(edition__book__is_listed=True)
    return [Line(line.edition, line.quantity) for line in saved]


def mark_ordered_ebooks(lines: Sequence[Line], member: Member | None) -> list[Line]:
    """An e-book is bought once, so each that the member has ordered before gets a problem."""
    books = [line.book.pk for line in lines if line.is_ebook]
    if member is None or not books:
        return list(lines)
    earlier = ordered_ebooks().filter(order__member=member, book__in=books).select_related("order")
    orders = {line.book_id: line.order for line in earlier}
    marked = []
    for line in lines:
        if line.is_ebook and (order := orders.get(line.book.pk)):
            text = (
                _("You already have the e-book of “%(title)s”.")
                if order.paid_at
                else _("The e-book of “%(title)s” is in your order %(number)s, not yet paid.")
            )
            facts = {"title": line.book, "number": order.number}
            line = replace(line, already_ordered=text % facts)
        marked.append(line)
    return marked


def emptied_cart_message(member: Member | None) -> str:
    """For a buyer who finds that their cart was emptied somewhere else."""
    if member and member.saved_lines.exists():
        return _(
            "Your cart was emptied or ordered on another page or device. If you signed out there, "
            "its books are under “Saved for later”, below, from where you can put them back."
        )
    return _("Your cart was emptied or ordered on another page or device, or its books are gone.")
