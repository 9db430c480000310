"""Bringing an order into line with its session at Stripe.

The webhook, the return page and the sweep all ask Stripe how things stand, and act on that alone.
A session only ever moves forward, so it does not matter who comes first, or how often.
"""

from contextlib import suppress
from datetime import timedelta

import stripe
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.translation import gettext as _
from stripe.checkout import Session

from accounts import outbox
from core.links import absolute
from core.transactions import atomic_write
from shop.orders import payments, states
from shop.orders.models import Order, Status
from shop.storefront.models import Storefront
from shop.stripe_checkout.amounts import to_minor
from shop.stripe_checkout.client import api
from shop.stripe_checkout.models import StripeRefund, StripeSession
from shop.stripe_checkout.notes import note_once

State = StripeSession.State

# A bank debit can take 14 working days to succeed or fail.
TIME_FOR_DELAYED_PAYMENT = timedelta(days=21)


def refresh(session: StripeSession) -> Session:
    """Also closes the page of an order that no longer awaits payment."""
    remote = _fetch(session)
    is_awaited = Order.objects.filter(pk=session.order_id, status=Status.PENDING).exists()
    if remote.status == "open" and not is_awaited:
        with suppress(stripe.InvalidRequestError):  # The buyer, or the clock, was quicker.
            api().checkout.sessions.expire(session.stripe_id)
        remote = _fetch(session)
    if remote.status != "open":
        _settle(session, remote)
    return remote


def _fetch(session: StripeSession) -> Session:
    return api().checkout.sessions.retrieve(session.stripe_id, {"expand": ["payment_intent"]})


@atomic_write
def _settle(session: StripeSession, remote: Session) -> None:
    order = session.order
    states.lock(order)
    session.refresh_from_db(fields=["state", "check_at", "payment_intent"])
    if session.state in (State.PAID, State.UNWANTED):
        return
    intent = remote.payment_intent
    assert not isinstance(intent, str), "It was asked for in full."
    if intent:
        session.payment_intent = intent.id
    if remote.payment_status == "paid":
        _accept(session, remote)
    elif session.state == State.CLOSED:
        return
    elif remote.status == "expired":
        _close(session)
    elif intent and intent.status in ("requires_payment_method", "canceled"):
        note_once(order, _("The delayed payment %(id)s failed.") % {"id": intent.id})
        _close(session)
        if order.has_expired:
            _tell_buyer_of_failure(order)
    else:
        _move(session, State.PROCESSING)
        payments.hold_until(order, session.created_at + TIME_FOR_DELAYED_PAYMENT)
        note_once(order, _("The buyer chose a way to pay that takes some days to clear."))


def _move(session: StripeSession, to: StripeSession.State) -> None:
    session.state = to
    if to != State.PROCESSING:
        session.check_at = None
    session.save(update_fields=["state", "check_at", "payment_intent"])


def _close(session: StripeSession) -> None:
    _move(session, State.CLOSED)
    payments.expire(session.order, even_if_early=True)


def _accept(session: StripeSession, remote: Session) -> None:
    order = session.order
    due = (to_minor(order.total, order.currency), order.currency.lower())
    if (remote.amount_total, remote.currency) != due:
        text = _("The payment %(id)s is not of the order's total, so it is being given back.")
    elif payments.record_payment(order, reference=session.payment_intent):
        _move(session, State.PAID)
        return
    else:
        text = _("The order was already paid, so the payment %(id)s is being given back.")
    _move(session, State.UNWANTED)
    StripeRefund.objects.create(session=session, check_at=timezone.now())
    note_once(order, text % {"id": session.payment_intent})


def _tell_buyer_of_failure(order: Order) -> None:
    """Unlike someone who left the payment page, this buyer believes that the books are coming."""
    if not order.email:
        return
    shop = Storefront.load()
    context = {"order": order, "shop": shop, "link": absolute(order.private_url)}
    outbox.queue(
        to=order.email,
        subject=_("Your payment for order %(number)s failed") % {"number": order.number},
        body=render_to_string("shop/stripe/payment_failed.txt", context),
        sender_name=shop.name,
        headers={"Reply-To": shop.email} if shop.email else {},
    )
