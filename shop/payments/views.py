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
from shop.orders.models import Order
from shop.orders.queries import order_for_visitor
from shop.orders.services import add_system_note
from shop.payments import events, services
from shop.payments.client import describe_error, is_outage, unavailable_reason
from shop.payments.models import StripeSession
from shop.storefront.queries import site_url, stripe_keys

logger = logging.getLogger(__name__)

# Stripe knows the return URL, so that holds no secret. This cookie opens the order instead.
PAYER_COOKIE = "payer"
PAYER_COOKIE_AGE = timedelta(days=1)


@require_GET
@never_cache
@public_page
def pay(request: HttpRequest, number: int) -> HttpResponse:
    order = order_for_visitor(request, number)
    if not order.pay_url:
        return redirect(order.private_url)
    if why := unavailable_reason():
        return _cannot_pay(request, order, why, is_temporary=False)

    def return_url(token: str) -> str:
        return site_url(request, reverse("shop:stripe_return", args=[number, token]))

    try:
        page = services.payment_page_url(order, return_url)
    except stripe.StripeError as error:
        return _cannot_pay(request, order, describe_error(error), is_temporary=is_outage(error))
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


def _cannot_pay(
    request: HttpRequest, order: Order, why: str, *, is_temporary: bool
) -> HttpResponse:
    text = _("The payment page could not be opened. %(cause)s") % {"cause": why}
    logger.warning("%s: %s", order, text)
    add_system_note(order, text)
    context = {"order": order, "is_temporary": is_temporary}
    return render(request, "shop/payments/unavailable.html", context, status=503)


@require_GET
@never_cache
@public_page
def stripe_return(request: HttpRequest, number: int, token: str) -> HttpResponse:
    """Where Stripe sends the buyer, who may or may not have paid."""
    session = get_object_or_404(StripeSession, order=number, token=token)
    if session.due_at:
        try:
            services.sync_session(session)
        except stripe.StripeError as error:
            logger.warning("%r will be checked again. %s", session, describe_error(error))
            text = _("If you have paid, it will show here within minutes, and you will get a mail.")
            messages.info(request, text)
    order, member = session.order, signed_in(request)
    payer = request.get_signed_cookie(PAYER_COOKIE, None, max_age=PAYER_COOKIE_AGE)
    if payer == order.checkout_id or (member and member.pk == order.member_id):
        return redirect(order.private_url)
    # A bank's app may send the buyer back in another browser.
    return render(request, "shop/payments/returned.html", {"order": order, "state": session.state})


@csrf_exempt
@require_POST
def webhook(request: HttpRequest) -> HttpResponse:
    """Stripe sends an event again, for three days, until it gets a 2xx."""
    if not stripe_keys().webhook_secret:
        raise Http404
    try:
        event = stripe.Webhook.construct_event(
            request.body, request.headers.get("Stripe-Signature"), stripe_keys().webhook_secret
        )
    except (stripe.SignatureVerificationError, ValueError, TypeError):
        # The library raises TypeError for a signature that is not ASCII. Its messages are not
        # passed on, since they can quote the end of the secret.
        return _plain("This is not a snapshot event signed with STRIPE_WEBHOOK_SECRET.", 400)
    try:
        events.handle_event(event)
    except stripe.StripeError as error:
        logger.warning("Stripe's event %s must come again. %s", event.id, describe_error(error))
        return _plain(describe_error(error), 503)
    return _plain("Received.", 200)


def _plain(text: str, status: int) -> HttpResponse:
    return HttpResponse(text, content_type="text/plain; charset=utf-8", status=status)
