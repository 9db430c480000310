"""Which cart belongs to the visitor of a page."""

import secrets
from typing import Any

from django.contrib import messages
from django.http import HttpRequest
from django.utils.translation import gettext as _

from accounts.models import Member
from accounts.requests import signed_in
from shop.checkout.cart import Cart

GUEST_CART = "guest_cart"


def existing_cart(request: HttpRequest) -> Cart | None:
    if member := signed_in(request):
        return Cart.of_member(member)
    token = request.session.get(GUEST_CART)
    return Cart.of_guest(token) if token else None


def cart_to_fill(request: HttpRequest) -> Cart:
    """This is the only thing that gives a guest a session."""
    if cart := existing_cart(request):
        return cart
    token = request.session[GUEST_CART] = secrets.token_urlsafe(16)
    return Cart.of_guest(token)


def adopt_guest_cart(request: HttpRequest, user: Member, **signal: Any) -> None:
    token = request.session.pop(GUEST_CART, None)
    if token and Cart.of_member(user).absorb(Cart.of_guest(token)):
        messages.info(request, _("We added the books you left in your cart on an earlier visit."))
