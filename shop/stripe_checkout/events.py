"""Stripe's events. One says only which object to look at: its content may be stale."""

import logging
from datetime import timedelta

import stripe
from django.utils import timezone
from django.utils.translation import gettext as _

from shop.storefront.money import written
from shop.stripe_checkout import refund_outcomes, settling
from shop.stripe_checkout.amounts import from_minor
from shop.stripe_checkout.client import api
from shop.stripe_checkout.models import StripeEventCursor, StripeSession
from shop.stripe_checkout.notes import note_once

logger = logging.getLogger(__name__)

SESSION_EVENTS = [
    "checkout.session.completed",
    "checkout.session.async_payment_succeeded",
    "checkout.session.async_payment_failed",
    "checkout.session.expired",
]
REFUND_EVENTS = ["refund.created", "refund.updated", "refund.failed"]
DISPUTE_EVENTS = ["charge.dispute.created", "charge.dispute.closed"]

# Stripe rations reads by the month.
CATCH_UP_EVERY = timedelta(minutes=15)
# For an event that is listed late, and for clocks that differ.
OVERLAP = timedelta(minutes=5)


def handle(event: stripe.Event) -> None:
    """Ignores whatever belongs to no session of this shop."""
    if event.type in SESSION_EVENTS:
        if session := StripeSession.objects.filter(stripe_id=event.data.object["id"]).first():
            settling.refresh(session)
    elif event.type in REFUND_EVENTS + DISPUTE_EVENTS:
        subject = event.data.object
        session = _session_paid_by(subject["payment_intent"])
        if session and event.type in REFUND_EVENTS:
            refund_outcomes.record(session, api().refunds.retrieve(subject["id"]))
        elif session:
            _note_dispute(session, api().disputes.retrieve(subject["id"]))


def _session_paid_by(payment_intent: str | None) -> StripeSession | None:
    if not payment_intent:
        return None
    session = StripeSession.objects.filter(payment_intent=payment_intent).first()
    if session is None:  # News of a refund can overtake that of its payment.
        found = api().checkout.sessions.list({"payment_intent": payment_intent})
        session = StripeSession.objects.filter(stripe_id__in=[s.id for s in found.data]).first()
    if session and session.state != StripeSession.State.PAID:
        settling.refresh(session)
    return session


def _note_dispute(session: StripeSession, dispute: stripe.Dispute) -> None:
    text = _(
        "The buyer's bank disputes %(amount)s (%(reason)s). "
        "The dispute %(id)s in Stripe's dashboard is now: %(status)s."
    )
    facts = {
        "amount": written(from_minor(dispute.amount, dispute.currency), dispute.currency.upper()),
        "reason": dispute.reason.replace("_", " "),
        "id": dispute.id,
        "status": dispute.status.replace("_", " "),
    }
    note_once(session.order, text % facts)


def catch_up() -> None:
    """Refunds and disputes can come at any time, so lost ones are sought in Stripe's own list."""
    first = StripeSession.objects.exclude(stripe_id="").order_by("pk").first()
    if first is None:
        return
    now = timezone.now()
    cursor = StripeEventCursor.objects.get_or_create(
        pk=1, defaults={"read_until": first.created_at}
    )[0]
    if now < cursor.read_until + CATCH_UP_EVERY:
        return
    since = int((cursor.read_until - OVERLAP).timestamp())
    listed = api().events.list(
        {"types": REFUND_EVENTS + DISPUTE_EVENTS, "created": {"gte": since}, "limit": 100}
    )
    for event in reversed(list(listed.auto_paging_iter())):
        try:
            handle(event)
        except (stripe.InvalidRequestError, stripe.PermissionError) as error:
            logger.error("Stripe's event %s was passed over: %s", event.id, error)
    cursor.read_until = now
    cursor.save()
