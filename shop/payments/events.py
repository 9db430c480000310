"""Handling Stripe's events, and finding those whose webhooks were lost.

An event may be stale, so it is only used to learn which object to fetch from Stripe.
"""

import logging
from datetime import UTC, datetime, timedelta

import stripe
from django.utils import timezone
from django.utils.translation import gettext as _

from shop.orders.disputes import record_dispute
from shop.orders.models import Dispute
from shop.orders.services import add_system_note
from shop.payments import refunds, services
from shop.payments.client import api, from_minor
from shop.payments.models import StripeEventCursor, StripeSession

logger = logging.getLogger(__name__)

SESSION_EVENTS = [
    "checkout.session.completed",
    "checkout.session.async_payment_succeeded",
    "checkout.session.async_payment_failed",
    "checkout.session.expired",
]
REFUND_EVENTS = ["refund.created", "refund.updated", "refund.failed"]
DISPUTE_EVENTS = ["charge.dispute.created", "charge.dispute.updated", "charge.dispute.closed"]

# Any other status, such as "needs_response" or that of an appeal, is an open dispute.
DISPUTE_STATES = {
    "warning_needs_response": Dispute.State.INQUIRY,
    "warning_under_review": Dispute.State.INQUIRY,
    "warning_closed": Dispute.State.CLOSED,
    "prevented": Dispute.State.CLOSED,
    "won": Dispute.State.WON,
    "lost": Dispute.State.LOST,
}

# Stripe limits the number of reads in a month.
CATCH_UP_EVERY = timedelta(minutes=15)
READ_DISPUTES_EVERY = timedelta(days=1)
# This allows for an event that is listed late, and for clocks that differ.
OVERLAP = timedelta(minutes=5)


def handle_event(event: stripe.Event) -> None:
    """Ignores whatever belongs to no session of this shop."""
    if event.type in SESSION_EVENTS:
        if session := StripeSession.objects.filter(stripe_id=event.data.object["id"]).first():
            services.sync_session(session)
    elif event.type in REFUND_EVENTS + DISPUTE_EVENTS:
        subject = event.data.object
        session = _session_paid_by(subject["payment_intent"])
        if session and event.type in REFUND_EVENTS:
            refunds.sync_refunds(session)
        elif session:
            asked_at = timezone.now()
            _record_dispute(session, api().disputes.retrieve(subject["id"]), asked_at)


def _session_paid_by(payment_intent: str | None) -> StripeSession | None:
    if not payment_intent:
        return None
    session = StripeSession.objects.filter(payment_intent=payment_intent).first()
    if session is None:  # News of a refund can overtake that of its payment.
        found = api().checkout.sessions.list({"payment_intent": payment_intent})
        session = StripeSession.objects.filter(stripe_id__in=[s.id for s in found.data]).first()
    if session and session.state != StripeSession.State.PAID:
        services.sync_session(session)
    return session


def _record_dispute(session: StripeSession, remote: stripe.Dispute, asked_at: datetime) -> None:
    order, state = session.order, DISPUTE_STATES.get(remote.status, Dispute.State.OPEN)
    if session.state != StripeSession.State.PAID:  # This money was never counted as paid.
        text = _("The payment %(id)s, which this order did not use, is disputed: %(status)s.")
        add_system_note(order, text % {"id": session.payment_intent, "status": state.label})
        return
    if remote.status == "prevented" and sum(t.amount for t in remote.balance_transactions) < 0:
        state = Dispute.State.LOST  # It was prevented by giving the money back.
    if state == Dispute.State.LOST and order.owed_back:
        refunds.sync_refunds(session)  # The loss pays only those that have not gone out.
    is_our_currency = remote.currency.upper() == order.currency
    due_by = remote.status.endswith("needs_response") and remote.evidence_details.due_by
    dispute = Dispute(
        reference=remote.id,
        amount=from_minor(remote.amount, order.currency) if is_our_currency else order.total,
        reason=remote.reason.replace("_", " "),
        state=state,
        respond_by=datetime.fromtimestamp(due_by, UTC) if due_by else None,
        read_at=asked_at,
    )
    record_dispute(order, dispute)


def catch_up() -> None:
    """Refunds and disputes can come at any time, so Stripe's list is searched for lost ones."""
    first = StripeSession.objects.exclude(stripe_id="").order_by("pk").first()
    if first is None:
        return
    now = timezone.now()
    cursor = StripeEventCursor.objects.get_or_create(
        pk=1, defaults={"read_until": first.created_at}
    )[0]
    if now >= cursor.read_until + CATCH_UP_EVERY:
        _read_events(since=cursor.read_until - OVERLAP)
        StripeEventCursor.objects.update(read_until=now)
    if cursor.disputes_read_at is None or now >= cursor.disputes_read_at + READ_DISPUTES_EVERY:
        _read_disputes(since=first.created_at - OVERLAP)
        StripeEventCursor.objects.update(disputes_read_at=now)


def _read_events(since: datetime) -> None:
    listed = api().events.list(
        {
            "types": REFUND_EVENTS + DISPUTE_EVENTS,
            "created": {"gte": int(since.timestamp())},
            "limit": 100,
        }
    )
    for event in reversed(list(listed.auto_paging_iter())):
        try:
            handle_event(event)
        except (stripe.InvalidRequestError, stripe.PermissionError) as error:
            logger.error("Stripe's event %s was skipped: %s", event.id, error)


def _read_disputes(since: datetime) -> None:
    """Stripe lists events for 30 days, and a dispute can last for months."""
    asked_at = timezone.now()
    listed = api().disputes.list({"created": {"gte": int(since.timestamp())}, "limit": 100})
    paid = StripeSession.objects.filter(state=StripeSession.State.PAID)
    for remote in listed.auto_paging_iter():
        if session := paid.filter(payment_intent=str(remote.payment_intent)).first():
            _record_dispute(session, remote, asked_at)
