"""What happens to the cart at sign-in and sign-out."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest
from django.utils.text import Truncator
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from accounts.models import Member
from shop.cart import services
from shop.cart.cart import Cart
from shop.cart.queries import GUEST_CART
from shop.catalogue.models import Book


def merge_guest_cart(request: HttpRequest, user: Member, **signal: Any) -> None:
    """At sign-in. The member is told about any book that they did not add just now."""
    token = request.session.pop(GUEST_CART, None)
    if earlier := token and Cart.of_member(user).merge(Cart.of_guest(token)):
        books = Book.objects.filter(editions__in=earlier).distinct().order_by("pk")
        titles = Truncator(", ".join(f"“{book}”" for book in books)).chars(300)
        text = _("We added what you left in your cart on an earlier visit: %(titles)s.")
        messages.info(request, text % {"titles": titles}, "to-cart", fail_silently=True)
    if count := user.saved_lines.filter(edition__book__is_listed=True).count():
        text = ngettext(
            "%(count)d book is saved for later.", "%(count)d books are saved for later.", count
        )
        messages.info(request, text % {"count": count}, "to-cart", fail_silently=True)


def save_cart_for_later(request: HttpRequest, user: Member | None, **signal: Any) -> None:
    """At sign-out, which leaves no cart in Redis."""
    if user and (lines := Cart.of_member(user).lines()):
        services.save_for_later(user, lines)
        messages.info(request, _("Your cart is saved for later."), fail_silently=True)
