"""Reads of a visitor's cart and of what a member has saved for later."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from django.db.models import OuterRef, QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext as _

from accounts.auth import signed_in
from accounts.models import Member
from core.db import rows_of
from core.prepared import prepared
from shop.cart.cart import Cart, Line
from shop.cart.models import SavedLine
from shop.catalogue.models import Edition
from shop.catalogue.queries import editions_for_lines
from shop.orders.queries import ordered_ebooks

GUEST_CART = "guest_cart"  # The session entry that holds the token of a guest's cart.


def existing_cart(request: HttpRequest) -> Cart | None:
    if member := signed_in(request):
        return Cart.of_member(member)
    token = request.session.get(GUEST_CART)
    return Cart.of_guest(token) if token else None


def cart_and_saved_lines(cart: Cart | None, member: Member | None) -> tuple[list[Line], list[Line]]:
    """Both lists of the cart's page, read in one query. The latest saved line comes first."""
    if cart is None:
        return [], []
    quantities = cart.quantities()
    editions: dict[int, Any] = {each.pk: each for each in _editions(list(quantities), member)}
    saved = {
        pk: Line(edition, quantity)
        for edition in editions.values()
        if member and edition.book.is_listed
        for pk, quantity in edition.saved_rows or []
    }
    lines = mark_ordered_ebooks(cart.build_lines(quantities, editions), member)
    return lines, [saved[pk] for pk in sorted(saved, reverse=True)]


@prepared
def _editions(ids: list[int], member: Member | None) -> QuerySet[Edition]:
    editions = editions_for_lines()
    if member is None:
        return editions.filter(pk__in=ids)
    saved = SavedLine.objects.filter(member=member)
    of_edition = saved.filter(edition=OuterRef("pk"))
    editions = editions.annotate(saved_rows=rows_of(of_edition, "pk", "quantity"))
    in_saved = editions.filter(pk__in=saved.values("edition"))
    return editions.filter(pk__in=ids).union(in_saved, all=True)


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
