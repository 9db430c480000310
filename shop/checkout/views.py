"""Checkout has two pages: the buyer's choices, then the bill to agree to."""

import secrets
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.text import Truncator
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache

from accounts.auth import signed_in
from accounts.models import Member
from core import middleware
from core.errors import Refusal
from shop.cart.cart import Cart, Line
from shop.cart.visitor import existing_cart, why_empty
from shop.checkout import placing
from shop.checkout.bill import Bill
from shop.checkout.choices import Offer
from shop.checkout.forms import ADDRESS_FIELDS, CONTACT_FIELDS, ChoicesForm
from shop.checkout.review import as_shown, changes, titles
from shop.checkout.signals import order_placed
from shop.orders import guests, holds
from shop.orders.models import Delivery, Order, Payment
from shop.storefront import details

EARLIER_ADDRESSES = 5
# In characters, of a field or a message that goes into the session.
LONGEST_KEPT = 2000
# The session's entry for the idempotency key of the next order.
KEY = "checkout-key"


def _chosen(cart: Cart) -> str:
    """The session's key for what was typed. It is the cart owner's: a session outlives sign-in."""
    return f"checkout:{cart.owner}"


@never_cache
def checkout(request: HttpRequest) -> HttpResponse:
    cart, member = existing_cart(request), signed_in(request)
    lines = cart.lines() if cart else []
    if member is None and any(line.is_ebook for line in lines):
        messages.info(request, _("Sign in to buy an e-book, so that it stays yours."))
        return redirect(f"{reverse('account_login')}?next={request.path}")
    if cart and request.method == "POST":  # Kept, wherever the buyer is sent next.
        fields = ChoicesForm.base_fields
        request.session[_chosen(cart)] = {
            name: text[:LONGEST_KEPT]
            for name in fields
            if (text := request.POST.get(name)) is not None
        }
    if cart is None or not lines or placing.problems_with(lines, member):
        return _back_to_cart(request, cart, lines)
    shop = details.current()
    earlier = _earlier_addresses(member) if member else []
    initial = _initial(member, earlier) | request.session.get(_chosen(cart), {})
    for order in earlier:
        if str(order.number) == request.POST.get("address"):
            initial |= {**_address_on(order), "delivery": order.delivery}
    is_sent = request.method == "POST" and "address" not in request.POST
    form = ChoicesForm(Offer.of(shop, lines), request.POST if is_sent else None, initial=initial)
    if form.is_valid():
        request.session[_chosen(cart)] = form.cleaned_data
        return redirect("shop:review")
    context = {"form": form, "earlier": earlier, "hold_days": holds.days_for(member, shop)}
    return render(request, "shop/checkout.html", context)


def _earlier_addresses(member: Member) -> list[Order]:
    """The latest order to each of them."""
    latest: dict[object, Order] = {}
    for order in guests.placed_by(member).filter(delivery=Delivery.SHIPPING)[:50]:
        latest.setdefault((order.name, order.address), order)
    return list(latest.values())[:EARLIER_ADDRESSES]


def _address_on(order: Order) -> dict[str, Any]:
    return {name: getattr(order, name) for name in ("name", *ADDRESS_FIELDS)}


def _initial(member: Member | None, earlier: list[Order]) -> dict[str, Any]:
    initial: dict[str, Any] = {"country": details.current().country}
    if member:
        initial["name"] = member.name
        if earlier:
            initial |= {
                name: getattr(earlier[0], name) for name in (*CONTACT_FIELDS, *ADDRESS_FIELDS)
            }
        initial["email"] = member.email or initial.get("email")
    return initial


@never_cache
def review(request: HttpRequest) -> HttpResponse:
    cart, member = existing_cart(request), signed_in(request)
    if cart is None:
        return _back_to_cart(request, None, [])
    lines = cart.lines()
    if order := request.method == "POST" and placing.placed_with(cart, request.POST.get("key", "")):
        return _onward(request, order)
    if not lines or placing.problems_with(lines, member):
        return _back_to_cart(request, cart, lines)
    chosen = request.session.get(_chosen(cart), {})
    form = ChoicesForm(Offer.of(details.current(), lines), chosen)
    if not form.is_valid():
        reasons = [str(error) for errors in form.errors.values() for error in errors]
        _say_why(request, *(dict.fromkeys(reasons) if chosen else []))
        return redirect("shop:checkout")
    address = request.META.get("REMOTE_ADDR", "")
    try:
        bill = placing.prepare(lines, form.choices(), member, address)
    except Refusal as refusal:
        _say_why(request, str(refusal))
        return redirect("shop:checkout")
    if request.method == "POST":
        return _place(request, cart, bill)
    shipped_to = bill.choices.address
    context = {
        "bill": bill,
        "shown": as_shown(bill),
        "address_lines": shipped_to.lines(bill.choices.name) if shipped_to else [],
        "key": _key_for(request, cart),
    }
    response = render(request, "shop/review.html", context)
    if bill.choices.payment == Payment.STRIPE:
        # Any https host, since an account at Stripe may have its pages on a domain of its own.
        response[middleware.CSP_HEADER] = middleware.content_policy(
            "https:", settings.STRIPE_API_URL
        )
    return response


def _key_for(request: HttpRequest, cart: Cart) -> str:
    """Every tab gets the same key until it places an order, so an older tab leads to that order."""
    key: str = request.session.get(KEY, "")
    if not key or placing.placed_with(cart, key):
        key = request.session[KEY] = secrets.token_urlsafe(16)
    return key


def _place(request: HttpRequest, cart: Cart, bill: Bill) -> HttpResponse:
    try:
        order = placing.place(
            cart,
            bill.choices,
            key=request.POST.get("key") or secrets.token_urlsafe(16),
            member=signed_in(request),
            agreed=request.POST.get("quote", ""),
            client_address=request.META.get("REMOTE_ADDR", ""),
            when_new=lambda: order_placed.send(Order, request=request),
        )
    except Refusal as refusal:
        _say_why(request, *(changes(request.POST.get("shown", ""), bill) or [str(refusal)]))
        return redirect("shop:review")
    del request.session[_chosen(cart)]  # The next order may be someone else's.
    if not order.pay_url:
        messages.success(request, _("Thank you. We have your order."))
    return _onward(request, order)


def _onward(request: HttpRequest, order: Order) -> HttpResponse:
    page = order.get_absolute_url() if signed_in(request) else order.private_url
    return redirect(order.pay_url or page)


def _back_to_cart(request: HttpRequest, cart: Cart | None, lines: list[Line]) -> HttpResponse:
    """The cart's page marks the lines at fault, and offers those that were saved for later."""
    member = signed_in(request)
    if request.method != "POST" and not (cart and _chosen(cart) in request.session):
        return redirect("shop:cart")  # No checkout is under way.
    if lines:
        _say_why(request, *placing.problems_with(lines, member))
    elif cart is None:
        _say_why(
            request,
            _("Your session has ended. If you were signed in, sign in again to find your books."),
        )
    else:
        gone = ", ".join(f"“{title}”" for title in titles(request.POST.get("shown", "")))
        reasons = [_("No longer in your cart: %(titles)s.") % {"titles": gone}] if gone else []
        _say_why(request, why_empty(member), *reasons)
    return redirect("shop:cart")


def _say_why(request: HttpRequest, *reasons: str) -> None:
    if request.method == "POST":
        reasons = (_("This order was not placed."), *reasons)
    if reasons:
        messages.error(request, Truncator(" ".join(reasons)).chars(LONGEST_KEPT))
