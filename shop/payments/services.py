"""Checkout Sessions: opening an order's payment page, and recording how the payment went.

The webhook, the return page and the sweep all call `sync_session`, which asks Stripe for the
present state. A session only moves forward, so it does not matter who comes first, or how often.
"""

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

import stripe
from django.utils import timezone
from django.utils.translation import gettext as _
from stripe.checkout import Session
from stripe.params.checkout import SessionCreateParams, SessionCreateParamsLineItem

from core import hold
from core.db import atomic_write
from shop.orders import states
from shop.orders.holds import delayed_payment_deadline
from shop.orders.models import Order, OrderEvent, Status
from shop.orders.services import add_system_note, expire_order, extend_hold, record_payment
from shop.payments.client import api, to_minor
from shop.payments.models import TOKEN, StripeRefund, StripeSession

State = StripeSession.State

# Stripe wants 30 minutes or more from when it gets the request, which may be a retry.
PAGE_LIFETIME = timedelta(minutes=35)
RETRY_WINDOW = timedelta(minutes=3)
# The books are held a little longer than the page is open, for a payment in its last moment.
GRACE = timedelta(minutes=5)
# Stripe answers 409 while another request with the same idempotency key is running.
ATTEMPTS_ON_CONFLICT = 4
MAX_ITEMS = 100
MAX_ITEM_NAME = 250

# A bank debit can take 14 working days to succeed or fail.
TIME_FOR_DELAYED_PAYMENT = timedelta(days=21)
# Stripe's payment methods have different names for the buyer's instructions and their deadline.
ACTION_URLS = ["hosted_voucher_url", "hosted_instructions_url", "hosted_verification_url"]
ACTION_DEADLINES = ["expires_at", "expires_after"]
SYNCED_FIELDS = ["state", "due_at", "payment_intent", "action_url", "action_by"]


# Opening the payment page


def payment_page_url(order: Order, return_url: Callable[[str], str]) -> str | None:
    """The same page however often it is asked for, or None if there is nothing to pay now.

    `return_url` is called with the session's token.
    """
    session = _get_or_create_session(order, return_url)
    if session is None or not (session.stripe_id or _create_at_stripe(session)):
        return None
    return sync_session(session).url


@atomic_write
def _get_or_create_session(order: Order, return_url: Callable[[str], str]) -> StripeSession | None:
    states.lock(order)
    if order.status != Status.PENDING:
        return None
    now, sessions = timezone.now(), order.stripe_sessions
    # A request that was never answered may have made a page, but nobody has its address.
    sessions.filter(stripe_id="", created_at__lt=now - RETRY_WINDOW).update(state=State.CLOSED)
    if current := sessions.filter(state__in=[State.OPEN, *StripeSession.DELAYED]).first():
        return current
    session = StripeSession(order=order, due_at=None)  # It is due once Stripe has made it.
    session.parameters = session_parameters(
        order,
        token=session.token,
        return_url=return_url(session.token),
        expires_at=now + PAGE_LIFETIME,
    )
    session.save()
    session.refresh_from_db()  # MySQL reorders JSON, and every retry must send the same request.
    return session


def session_parameters(
    order: Order, *, token: str, return_url: str, expires_at: datetime
) -> SessionCreateParams:
    metadata = {TOKEN: token, "order": str(order.number)}
    parameters: SessionCreateParams = {
        "mode": "payment",
        # Some accounts have it on by default. Stripe would then be the seller, and want tax codes.
        "managed_payments": {"enabled": False},
        "line_items": _line_items(order),
        "client_reference_id": str(order.number),
        "metadata": metadata,
        "payment_intent_data": {"description": str(order), "metadata": metadata},
        "expires_at": int(expires_at.timestamp()),
        "success_url": return_url,
        "cancel_url": return_url,
    }
    if order.email:
        parameters["customer_email"] = order.email
    return parameters


def _line_items(order: Order) -> list[SessionCreateParamsLineItem]:
    """Tax and shipping are items like any other, so that Stripe computes nothing but the sum."""
    items = [
        # A discount need not divide evenly among the copies.
        (_("%s, discounted") % line, line.net_total, 1)
        if line.discount
        else (line.label, line.price, line.quantity)
        for line in order.lines.all()
    ]
    if order.shipping:
        items.append((_("Shipping"), order.shipping, 1))
    if order.tax and not order.prices_include_tax:
        items.append((_("Tax"), order.tax, 1))
    if len(items) > MAX_ITEMS:
        items = [(str(order), order.total, 1)]
    return [
        {
            "quantity": quantity,
            "price_data": {
                "currency": order.currency.lower(),
                "unit_amount": to_minor(price, order.currency),
                "product_data": {"name": name[:MAX_ITEM_NAME]},
            },
        }
        for name, price, quantity in items
    ]


def _create_at_stripe(session: StripeSession, attempts: int = ATTEMPTS_ON_CONFLICT) -> bool:
    try:
        remote = api().checkout.sessions.create(
            session.parameters, {"idempotency_key": session.token}
        )
    except stripe.StripeError as error:
        is_conflict = error.http_status == 409
        if is_conflict and attempts > 1:
            return _create_at_stripe(session, attempts - 1)
        if error.http_status and not is_conflict:
            # Stripe would answer this key with this error for a day, so the next try gets another.
            StripeSession.objects.filter(pk=session.pk, stripe_id="").delete()
        raise
    return _record_created(session, remote)


@atomic_write
def _record_created(session: StripeSession, remote: Session) -> bool:
    """Returns False if the session was closed while Stripe was answering."""
    states.lock(session.order)
    session.stripe_id = remote.id
    still_open = StripeSession.objects.filter(pk=session.pk, state=State.OPEN)
    if not still_open.update(stripe_id=remote.id, parameters={}, due_at=timezone.now()):
        return False
    states.update(session.order, is_test=not remote.livemode)
    extend_hold(session.order, session.created_at + PAGE_LIFETIME + GRACE)
    return True


# Recording the outcome


def sync_session(session: StripeSession) -> Session:
    """Updates the order from Stripe. It also closes the page if no payment is awaited any more."""
    remote = _fetch(session)
    is_awaited = Order.objects.filter(pk=session.order_id, status=Status.PENDING).exists()
    if remote.status == "open" and not is_awaited and not hold.is_on():
        with suppress(stripe.InvalidRequestError):  # It has just been paid, or has expired.
            api().checkout.sessions.expire(session.stripe_id)
        remote = _fetch(session)
    if remote.status != "open":
        _record_outcome(session, remote)
    return remote


def _fetch(session: StripeSession) -> Session:
    return api().checkout.sessions.retrieve(session.stripe_id, {"expand": ["payment_intent"]})


@atomic_write
def _record_outcome(session: StripeSession, remote: Session) -> None:
    order = session.order
    states.lock_with_buyer(order)
    session.refresh_from_db(fields=SYNCED_FIELDS)
    if session.state in (State.PAID, State.UNWANTED):
        return
    intent = remote.payment_intent
    assert not isinstance(intent, str), "`_fetch` expands it."
    if intent:
        session.payment_intent = intent.id
    if remote.payment_status == "paid":
        _record_paid(session, remote)
    elif session.state == State.CLOSED:
        return
    elif remote.status == "expired":
        _close(session)
    elif intent and intent.status in ("requires_payment_method", "canceled"):
        add_system_note(order, _("The delayed payment %(id)s failed.") % {"id": intent.id})
        _close(session)
        if order.has_expired:
            states.record_event(order, OrderEvent.Kind.PAYMENT_FAILED)
    elif intent and intent.status == "requires_action":
        _record_due(session, intent)
    else:
        _record_delay(session, State.PROCESSING)
        add_system_note(order, _("The buyer chose a way to pay that takes some days to clear."))


def _record_paid(session: StripeSession, remote: Session) -> None:
    order = session.order
    if not order.paid_at and order.is_test == remote.livemode:  # The keys were changed meanwhile.
        states.update(order, is_test=not remote.livemode)
    due = (to_minor(order.total, order.currency), order.currency.lower())
    if (remote.amount_total, remote.currency) != due:
        text = _("The payment %(id)s is not of the order's total, so it is being given back.")
    elif record_payment(order, reference=session.payment_intent):
        _set_state(session, State.PAID)
        return
    else:
        text = _("The order was already paid, so the payment %(id)s is being given back.")
    _set_state(session, State.UNWANTED)
    StripeRefund.objects.create(session=session)
    add_system_note(order, text % {"id": session.payment_intent})


def _record_due(session: StripeSession, intent: stripe.PaymentIntent) -> None:
    """Nothing is paid yet: the buyer has a voucher, or instructions for a transfer."""
    action = intent.next_action
    details = getattr(action, action.type, None) if action else None
    deadline = _first_attribute(details, ACTION_DEADLINES)
    is_new = session.state != State.DUE and not session.action_url
    session.action_url = _first_attribute(details, ACTION_URLS) or ""
    session.action_by = datetime.fromtimestamp(deadline, UTC) if deadline else None
    _record_delay(session, State.DUE)
    if is_new and session.order.status == Status.PENDING:
        states.record_event(session.order, OrderEvent.Kind.PAYMENT_DUE)


def _first_attribute(details: object, names: list[str]) -> Any:
    return next(filter(None, (getattr(details, name, None) for name in names)), None)


def _record_delay(session: StripeSession, state: StripeSession.State) -> None:
    _set_state(session, state)
    order, wanted = session.order, session.created_at + TIME_FOR_DELAYED_PAYMENT
    # A voucher that has lapsed unpaid is "processing" too, for some days.
    is_voucher = state == State.DUE or bool(session.action_by)
    extend_hold(order, delayed_payment_deadline(order, wanted, is_voucher=is_voucher))


def _close(session: StripeSession) -> None:
    _set_state(session, State.CLOSED)
    expire_order(session.order, even_if_early=True)


def _set_state(session: StripeSession, state: StripeSession.State) -> None:
    session.state = state
    if state not in StripeSession.DELAYED:
        session.due_at = None
    session.save(update_fields=SYNCED_FIELDS)
