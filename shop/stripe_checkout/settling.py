"""Bringing an order into line with its session at Stripe.

The webhook, the return page and the sweep all ask Stripe how things stand, and act on that alone.
A session only ever moves forward, so it does not matter who comes first, or how often.
"""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

import stripe
from django.utils import timezone
from django.utils.translation import gettext as _
from stripe.checkout import Session

from core import hold
from core.db import atomic_write
from shop.orders import history, holds, payments, states
from shop.orders.models import Order, OrderEvent, Status
from shop.stripe_checkout.amounts import to_minor
from shop.stripe_checkout.client import api
from shop.stripe_checkout.models import StripeRefund, StripeSession
from shop.stripe_checkout.notes import note_once

State = StripeSession.State

CHANGING = ["state", "check_at", "payment_intent", "action_url", "action_by"]

# A bank debit can take 14 working days to succeed or fail.
TIME_FOR_DELAYED_PAYMENT = timedelta(days=21)
# What Stripe's ways to pay call the buyer's page, and its end.
ACTION_URLS = ["hosted_voucher_url", "hosted_instructions_url", "hosted_verification_url"]
ACTION_DEADLINES = ["expires_at", "expires_after"]


def refresh(session: StripeSession) -> Session:
    """Also closes the page of an order that no longer awaits payment."""
    remote = _fetch(session)
    is_awaited = Order.objects.filter(pk=session.order_id, status=Status.PENDING).exists()
    if remote.status == "open" and not is_awaited and not hold.is_on():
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
    states.lock_with_buyer(order)
    session.refresh_from_db(fields=CHANGING)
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
            history.record(order, OrderEvent.Kind.PAYMENT_FAILED)
    elif intent and intent.status == "requires_action":
        _await_buyer(session, intent)
    else:
        _delay(session, State.PROCESSING)
        note_once(order, _("The buyer chose a way to pay that takes some days to clear."))


def _await_buyer(session: StripeSession, intent: stripe.PaymentIntent) -> None:
    """Nothing is paid yet: the buyer holds a voucher, or instructions for a transfer."""
    action = intent.next_action
    details = getattr(action, action.type, None) if action else None
    deadline = _first_of(details, ACTION_DEADLINES)
    is_news = session.state != State.DUE and not session.action_url
    session.action_url = _first_of(details, ACTION_URLS) or ""
    session.action_by = datetime.fromtimestamp(deadline, UTC) if deadline else None
    _delay(session, State.DUE)
    if is_news and session.order.status == Status.PENDING:
        history.record(session.order, OrderEvent.Kind.PAYMENT_DUE)


def _first_of(details: object, names: list[str]) -> Any:
    return next(filter(None, (getattr(details, name, None) for name in names)), None)


def _delay(session: StripeSession, to: StripeSession.State) -> None:
    _move(session, to)
    wanted = session.created_at + TIME_FOR_DELAYED_PAYMENT
    # A voucher that has lapsed unpaid is "processing" too, for some days.
    is_voucher = to == State.DUE or bool(session.action_by)
    order = session.order
    payments.hold_until(order, holds.allowed_until(order, wanted, is_voucher=is_voucher))


def _move(session: StripeSession, to: StripeSession.State) -> None:
    session.state = to
    if to not in StripeSession.DELAYED:
        session.check_at = None
    session.save(update_fields=CHANGING)


def _close(session: StripeSession) -> None:
    _move(session, State.CLOSED)
    payments.expire(session.order, even_if_early=True)


def _accept(session: StripeSession, remote: Session) -> None:
    order = session.order
    if not order.paid_at and order.is_test == remote.livemode:  # The keys were changed meanwhile.
        states.update(order, is_test=not remote.livemode)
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
