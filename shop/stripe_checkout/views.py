"""The buyer's way to Stripe and back, and Stripe's webhook."""

import logging
from datetime import timedelta

import stripe
from django.conf import settings
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_GET, require_POST

from accounts.auth import signed_in
from accounts.sessions import public_page
from shop.orders.access import order_for_visitor
from shop.orders.models import Order
from shop.storefront.links import site_address
from shop.stripe_checkout import events, opening, settling
from shop.stripe_checkout.client import cause, is_outage, obstacle
from shop.stripe_checkout.models import StripeSession
from shop.stripe_checkout.notes import note_once

logger = logging.getLogger(__name__)

# Stripe knows the return address, so it is this cookie that opens the order from there.
PAYER_COOKIE = "payer"
PAYER_COOKIE_AGE = timedelta(days=1)


@require_GET
@never_cache
@public_page
def pay(request: HttpRequest, number: int) -> HttpResponse:
    order = order_for_visitor(request, number)
    if not order.pay_url:
        return redirect(order.private_url)
    if why := obstacle():
        return _cannot_pay(request, order, why, is_passing=False)

    def return_url(token: str) -> str:
        return site_address(request, reverse("shop:stripe_return", args=[number, token]))

    try:
        page = opening.payment_page(order, return_url)
    except stripe.StripeError as error:
        return _cannot_pay(request, order, cause(error), is_passing=is_outage(error))
    if page is None:
        return redirect(order.private_url)
    response = redirect(page)
    response.set_signed_cookie(
        PAYER_COOKIE,
        order.checkout_id,
        path=order.get_absolute_url(),
        max_age=PAYER_COOKIE_AGE,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )
    return response


def _cannot_pay(request: HttpRequest, order: Order, why: str, *, is_passing: bool) -> HttpResponse:
    text = _("The payment page could not be opened. %(cause)s") % {"cause": why}
    logger.warning("%s: %s", order, text)
    note_once(order, text)
    context = {"order": order, "is_passing": is_passing}
    return render(request, "shop/stripe/unavailable.html", context, status=503)


@require_GET
@never_cache
@public_page
def come_back(request: HttpRequest, number: int, token: str) -> HttpResponse:
    """Where Stripe sends the buyer, who may or may not have paid."""
    session = get_object_or_404(StripeSession, order=number, token=token)
    if session.check_at:
        try:
            settling.refresh(session)
        except stripe.StripeError as error:
            logger.warning("%r will be checked again. %s", session, cause(error))
            text = _("If you have paid, it will show here within minutes, and you will get a mail.")
            messages.info(request, text)
    order, member = session.order, signed_in(request)
    payer = request.get_signed_cookie(PAYER_COOKIE, None, max_age=PAYER_COOKIE_AGE)
    if payer == order.checkout_id or (member and member.pk == order.member_id):
        return redirect(order.private_url)
    # A bank's app may send the buyer back in another browser.
    return render(request, "shop/stripe/returned.html", {"order": order, "state": session.state})


@csrf_exempt
@require_POST
def webhook(request: HttpRequest) -> HttpResponse:
    """Stripe sends an event again, for three days, until it gets a 2xx."""
    if not settings.STRIPE_WEBHOOK_SECRET:
        raise Http404
    try:
        event = stripe.Webhook.construct_event(
            request.body, request.headers.get("Stripe-Signature"), settings.STRIPE_WEBHOOK_SECRET
        )
    except (stripe.SignatureVerificationError, ValueError, TypeError):
        # The library raises TypeError for a signature that is not ASCII. Its messages are not
        # passed on, since they can quote the end of the secret.
        return _plain("This is not a snapshot event signed with STRIPE_WEBHOOK_SECRET.", 400)
    try:
        events.handle(event)
    except stripe.StripeError as error:
        logger.warning("Stripe's event %s must come again. %s", event.id, cause(error))
        return _plain(cause(error), 503)
    return _plain("Received.", 200)


def _plain(text: str, status: int) -> HttpResponse:
    return HttpResponse(text, content_type="text/plain; charset=utf-8", status=status)
