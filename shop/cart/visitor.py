"""Which cart belongs to the visitor of a page."""

import secrets
from typing import Any

from django.contrib import messages
from django.http import HttpRequest
from django.utils.text import Truncator
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from accounts.auth import signed_in
from accounts.models import Member
from shop.cart import saved
from shop.cart.cart import Cart
from shop.catalogue.models import Book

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
    """At sign-in. Whatever the visitor did not put there just now is pointed out."""
    token = request.session.pop(GUEST_CART, None)
    if grown := token and Cart.of_member(user).absorb(Cart.of_guest(token)):
        books = Book.objects.filter(pk__in=[item.book_id for item in grown]).order_by("pk")
        titles = Truncator(", ".join(f"“{book}”" for book in books)).chars(300)
        text = _("We added what you left in your cart on an earlier visit: %(titles)s.")
        messages.info(request, text % {"titles": titles}, "to-cart", fail_silently=True)
    if count := user.saved_lines.filter(book__is_listed=True).count():
        text = ngettext(
            "%(count)d book is saved for later.", "%(count)d books are saved for later.", count
        )
        messages.info(request, text % {"count": count}, "to-cart", fail_silently=True)


def save_cart_for_later(request: HttpRequest, user: Member | None, **signal: Any) -> None:
    """At sign-out, which leaves no cart in Redis."""
    if user and (lines := Cart.of_member(user).lines()):
        saved.save_for_later(user, lines)
        messages.info(request, _("Your cart is saved for later."), fail_silently=True)


def why_empty(member: Member | None) -> str:
    """For a buyer whose cart was emptied behind their back."""
    if member and member.saved_lines.exists():
        return _(
            "Your cart was emptied or ordered on another page or device. If you signed out there, "
            "its books are under “Saved for later”, below, from where you can put them back."
        )
    return _("Your cart was emptied or ordered on another page or device, or its books are gone.")
