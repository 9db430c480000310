"""Checkout's two pages: the buyer's choices, and then the bill to agree to."""

import secrets
from dataclasses import replace
from functools import partial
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
from core.redis.rate_limit import RateLimited
from shop.cart.cart import Cart, Line
from shop.cart.queries import emptied_cart_message, existing_cart
from shop.checkout import queries, services
from shop.checkout.bill import Bill, titles_in
from shop.checkout.forms import ADDRESS_FIELDS, CONTACT_FIELDS, ChoicesForm
from shop.checkout.signals import order_placed
from shop.discounts.queries import CodeRefused
from shop.orders.holds import days_to_pay
from shop.orders.models import Order, Payment
from shop.storefront.queries import shop_details

MAX_SESSION_TEXT = 2000  # In characters, for a field or a message that goes into the session.
KEY_ENTRY = "checkout-key"  # The session entry that holds the next order's idempotency key.


def _choices_entry(cart: Cart) -> str:
    """The session entry for what was typed. It names the owner, as a session outlives sign-in."""
    return f"checkout:{cart.owner}"


@never_cache
def checkout(request: HttpRequest) -> HttpResponse:
    cart, member = existing_cart(request), signed_in(request)
    lines = cart.lines() if cart else []
    if member is None and any(line.is_ebook for line in lines):
        messages.info(request, _("Sign in to buy an e-book, so that it stays yours."))
        return redirect(f"{reverse('account_login')}?next={request.path}")
    if cart and request.method == "POST":  # Save what was typed, wherever the buyer goes next.
        request.session[_choices_entry(cart)] = {
            name: text[:MAX_SESSION_TEXT]
            for name in ChoicesForm.base_fields
            if (text := request.POST.get(name)) is not None
        }
    if cart is None or not lines or queries.cart_problems(lines, member):
        return _back_to_cart(request, cart, lines)
    shop = shop_details()
    earlier = queries.earlier_addresses(member) if member else []
    initial = _initial(member, earlier) | request.session.get(_choices_entry(cart), {})
    for order in earlier:
        if str(order.number) == request.POST.get("address"):
            initial |= _values(order, "name", "delivery", *ADDRESS_FIELDS)
    data = request.POST if request.method == "POST" and "address" not in request.POST else None
    form = ChoicesForm(queries.CheckoutOptions(shop, lines), data, initial=initial)
    if form.is_valid() and form.cleaned_data["code"]:
        try:
            services.quote_order(lines, form.choices(), member, request.META.get("REMOTE_ADDR", ""))
        except (CodeRefused, RateLimited) as refusal:
            form.add_error("code", str(refusal))
        except Refusal:
            pass  # The next page says so.
    if form.is_valid():
        request.session[_choices_entry(cart)] = form.cleaned_data
        return redirect("shop:review")
    context = {"form": form, "earlier": earlier, "hold_days": days_to_pay(member, shop)}
    if Payment.IN_PERSON in form.options.payments and not (member and member.is_confirmed):
        printed = [line for line in lines if not line.is_ebook]
        context["has_preorder"] = any(line.quantity > line.edition.stock for line in printed)
    return render(request, "shop/checkout/choices.html", context)


def _values(order: Order, *names: str) -> dict[str, Any]:
    return {name: getattr(order, name) for name in names}


def _initial(member: Member | None, earlier: list[Order]) -> dict[str, Any]:
    initial: dict[str, Any] = {"country": shop_details().country}
    if member:
        initial["name"] = member.name
        if earlier:
            initial |= _values(earlier[0], *CONTACT_FIELDS, *ADDRESS_FIELDS)
        initial["email"] = member.email or initial.get("email")
    return initial


@never_cache
def review(request: HttpRequest) -> HttpResponse:
    cart, member = existing_cart(request), signed_in(request)
    if cart is None:
        return _back_to_cart(request, None, [])
    lines, key = cart.lines(), request.POST.get("key", "")
    if request.method == "POST" and (order := queries.order_with_key(cart, key)):
        return _to_order(request, order)
    if not lines or queries.cart_problems(lines, member):
        return _back_to_cart(request, cart, lines)
    typed = request.session.get(_choices_entry(cart), {})
    form = ChoicesForm(queries.CheckoutOptions(shop_details(), lines), typed)
    if not form.is_valid():
        reasons = [str(error) for errors in form.errors.values() for error in errors]
        _show_errors(request, *(dict.fromkeys(reasons) if typed else []))
        return redirect("shop:checkout")
    try:
        client_address = request.META.get("REMOTE_ADDR", "")
        quote = partial(services.quote_order, lines, member=member, client_address=client_address)
        bill = quote(form.choices())
        # It is in the address, so that each tab orders the service that it shows.
        if (service := request.GET.get("service")) in dict(bill.services):
            bill = quote(replace(form.choices(), service=service))
    except Refusal as refusal:
        _show_errors(request, str(refusal))
        return redirect("shop:checkout")
    if request.method == "POST":
        return _place(request, cart, bill)
    address = bill.choices.address
    context = {
        "bill": bill,
        "shown": bill.snapshot(),
        "address_lines": address.lines(bill.choices.name) if address and address.street else [],
        "key": _idempotency_key(request, cart),
    }
    response = render(request, "shop/checkout/review.html", context)
    if bill.choices.payment == Payment.STRIPE:
        # Allow any https host, since a Stripe account may have its pages on a domain of its own.
        response[middleware.CSP_HEADER] = middleware.content_policy(
            "https:", settings.STRIPE_API_URL
        )
    return response


def _idempotency_key(request: HttpRequest, cart: Cart) -> str:
    """Every tab gets the same key until it places an order, so an older tab leads to that order."""
    key: str = request.session.get(KEY_ENTRY, "")
    if not key or queries.order_with_key(cart, key):
        key = request.session[KEY_ENTRY] = secrets.token_urlsafe(16)
    return key


def _place(request: HttpRequest, cart: Cart, bill: Bill) -> HttpResponse:
    try:
        order = services.place_order(
            cart,
            bill.choices,
            key=request.POST.get("key") or secrets.token_urlsafe(16),
            member=signed_in(request),
            quote=request.POST.get("quote", ""),
            agrees_to_terms=True,  # The page says so, above its button.
            client_address=request.META.get("REMOTE_ADDR", ""),
            on_created=lambda order: order_placed.send(Order, request=request, order=order),
        )
    except Refusal as refusal:
        changes = bill.changes_since(request.POST.get("shown", ""))
        _show_errors(request, *(changes or [str(refusal)]))
        return redirect(request.get_full_path())
    del request.session[_choices_entry(cart)]  # The next order may be someone else's.
    if not order.pay_url:
        messages.success(request, _("Thank you. We have your order."))
    return _to_order(request, order)


def _to_order(request: HttpRequest, order: Order) -> HttpResponse:
    page = order.get_absolute_url() if signed_in(request) else order.private_url
    return redirect(order.pay_url or page)


def _back_to_cart(request: HttpRequest, cart: Cart | None, lines: list[Line]) -> HttpResponse:
    """The cart's page marks the lines at fault, and offers those that were saved for later."""
    member = signed_in(request)
    if request.method != "POST" and not (cart and _choices_entry(cart) in request.session):
        return redirect("shop:cart")  # No checkout is under way.
    if lines:
        _show_errors(request, *queries.cart_problems(lines, member))
    elif cart is None:
        _show_errors(
            request,
            _("Your session has ended. If you were signed in, sign in again to find your books."),
        )
    else:
        gone = ", ".join(f"“{title}”" for title in titles_in(request.POST.get("shown", "")))
        reasons = [_("No longer in your cart: %(titles)s.") % {"titles": gone}] if gone else []
        _show_errors(request, emptied_cart_message(member), *reasons)
    return redirect("shop:cart")


def _show_errors(request: HttpRequest, *reasons: str) -> None:
    if request.method == "POST":
        reasons = (_("This order was not placed."), *reasons)
    if reasons:
        messages.error(request, Truncator(" ".join(reasons)).chars(MAX_SESSION_TEXT))
