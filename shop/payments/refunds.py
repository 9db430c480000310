"""Sending each refund to Stripe exactly once, and recording what Stripe says of refunds.

A request's random token is both its idempotency key and part of its metadata. Stripe forgets the
key after a day but keeps the metadata, so the payment's refunds are read before one is sent.
"""

from datetime import UTC, datetime
from decimal import Decimal
from functools import partial

import stripe
from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _
from stripe.params import RefundCreateParams

from core.db import atomic_write
from shop.orders import states
from shop.orders.disputes import offset_failed_refunds
from shop.orders.models import Order, Payment, Refund
from shop.orders.refunds import (
    allocate_to_refunds,
    can_refund,
    issue_refund,
    mark_refund_failed,
    mark_refund_paid,
    mark_refund_sent,
    record_excess_refund,
)
from shop.orders.services import add_system_note
from shop.payments.client import api, describe_error, from_minor, is_outage, to_minor
from shop.payments.models import TOKEN, StripeRefund, StripeSession
from shop.storefront.money import format_money

State = StripeRefund.State

# Any other status, such as "requires_action", is still pending.
OUTCOMES = {"succeeded": State.SUCCEEDED, "failed": State.FAILED, "canceled": State.FAILED}


# Sending


def unqueued_refunds() -> QuerySet[Refund]:
    return Refund.objects.filter(
        state=Refund.State.PENDING,
        order__payment=Payment.STRIPE,
        order__is_disputed=False,
        at_stripe=None,
    )


@atomic_write
def queue_refund(refund: Refund) -> None:
    states.lock(refund.order)
    if not unqueued_refunds().filter(pk=refund.pk).exists():
        return
    if session := refund.order.stripe_sessions.filter(state=StripeSession.State.PAID).first():
        StripeRefund.objects.create(session=session, refund=refund)
    else:
        mark_refund_failed(refund, error=_("The order was not paid through Stripe."))


def process_refund(request: StripeRefund) -> None:
    """Sends it if Stripe does not have it, and records its state."""
    try:
        sync_refunds(request.session)
        is_unsent = StripeRefund.objects.filter(pk=request.pk, stripe_id="").exists()
        if is_unsent and (remote := _send(request)):
            record_refund(request.session, remote)
    except stripe.StripeError as error:
        if error.http_status == 404:  # The key is another account's, or another mode's.
            _record_rejection(request, describe_error(error))
        elif not is_outage(error):
            text = _("A refund is waiting, and will be tried again. %(cause)s")
            add_system_note(request.session.order, text % {"cause": describe_error(error)})
        raise


def _send(request: StripeRefund) -> stripe.Refund | None:
    parameters: RefundCreateParams = {
        "payment_intent": request.session.payment_intent,
        "metadata": {TOKEN: request.token},
    }
    if request.refund_id:  # Otherwise the whole payment goes back.
        refund = Refund.objects.select_related("order").get(pk=request.refund_id)
        if refund.state != Refund.State.PENDING:  # Staff have paid it another way.
            StripeRefund.objects.filter(pk=request.pk).update(due_at=None)
            return None
        if refund.order.is_disputed:
            return None
        parameters["amount"] = to_minor(refund.amount, refund.order.currency)
    try:
        return api().refunds.create(parameters, {"idempotency_key": request.token})
    except (stripe.InvalidRequestError, stripe.CardError) as error:
        _record_rejection(request, describe_error(error))
        return None


# Recording the outcome, also of a refund that was made in Stripe's dashboard


def sync_refunds(session: StripeSession) -> None:
    """Records all of a payment's refunds, the known ones first: a new one may replace a failure."""
    listed = api().refunds.list({"payment_intent": session.payment_intent, "limit": 100})
    oldest_first = list(listed.auto_paging_iter())[::-1]
    for remote in sorted(oldest_first, key=lambda each: not _requests_for(session, each).exists()):
        record_refund(session, remote)


def _requests_for(session: StripeSession, remote: stripe.Refund) -> QuerySet[StripeRefund]:
    """There are several when one refund at Stripe pays several of the order's."""
    metadata = remote.metadata
    token = str(metadata[TOKEN]) if metadata is not None and TOKEN in metadata else ""
    return session.refunds.filter(Q(stripe_id=remote.id) | Q(token=token))


@atomic_write
def record_refund(session: StripeSession, remote: stripe.Refund) -> None:
    states.lock(session.order)
    state = OUTCOMES.get(remote.status or "", State.PENDING)
    requests = list(_requests_for(session, remote))
    if not requests and state != State.FAILED:  # An unknown one that failed moved no money.
        new = partial(StripeRefund, session=session)
        matched = _match_external_refund(session, remote)
        requests = [new(refund=refund) for refund in matched] or [new()]
    reason = getattr(remote, "failure_reason", None) or remote.status
    for request in requests:
        if not request.stripe_id:
            request.stripe_id = remote.id
            request.save()
            if request.refund:
                mark_refund_sent(request.refund, reference=remote.id)
        _advance_state(request, state, _("Stripe answered: %(message)s") % {"message": reason})


@atomic_write
def _record_rejection(request: StripeRefund, cause: str) -> None:
    states.lock(request.session.order)
    if unsent := request.session.refunds.filter(pk=request.pk, stripe_id="").first():
        _advance_state(unsent, State.FAILED, cause)


def _advance_state(request: StripeRefund, to: StripeRefund.State, cause: str) -> None:
    """Only forward: a bank may return a refund that succeeded, but a failed one stays failed."""
    if State.values.index(to) <= State.values.index(request.state):
        return
    request.state, request.due_at = to, None
    request.save()
    if request.refund and to == State.SUCCEEDED:
        mark_refund_paid(request.refund, reference=request.stripe_id)
    elif request.refund:
        order = request.session.order
        # If a chargeback covers it, the buyer has the money and nobody need act.
        is_covered = order.charged_back >= request.refund.amount
        mark_refund_failed(request.refund, error=cause, quiet=is_covered)
        offset_failed_refunds(order)
    else:
        text = (
            _("Money from the payment %(id)s has been given back.")
            if to == State.SUCCEEDED
            else _("Money from the payment %(id)s could not be given back. %(cause)s")
        )
        session = request.session
        add_system_note(session.order, text % {"id": session.payment_intent, "cause": cause})


def _match_external_refund(session: StripeSession, remote: stripe.Refund) -> list[Refund]:
    """A refund made at Stripe first pays what the buyer was owed. The rest is a new refund."""
    if session.state != StripeSession.State.PAID:
        return []
    order = session.order
    left = from_minor(remote.amount, order.currency)
    if marked := _marked_paid_since(order, left, datetime.fromtimestamp(remote.created, UTC)):
        return [marked]
    matched = allocate_to_refunds(order, left)
    # Their own requests must not be sent as well.
    StripeRefund.objects.filter(refund__in=matched, stripe_id="").delete()
    left -= sum(refund.amount for refund in matched)
    if can_refund(order) and (amount := min(left, order.refundable)):
        is_paid = remote.status == "succeeded"
        matched.append(
            issue_refund(
                order, key=remote.id, amount=amount, reference=remote.id, is_paid_back=is_paid
            )
        )
        left -= amount
    if left:
        matched.append(record_excess_refund(order, left, reference=remote.id))
        text = _("The refund %(id)s, made at Stripe, gave back %(amount)s more than was left.")
        add_system_note(
            order, text % {"id": remote.id, "amount": format_money(left, order.currency)}
        )
    return matched


def _marked_paid_since(order: Order, amount: Decimal, made_at: datetime) -> Refund | None:
    """Staff may refund in the dashboard, and mark that paid before Stripe's news of it comes."""
    at_stripe = StripeRefund.objects.exclude(state=State.FAILED).exclude(stripe_id="")
    by_hand = order.refunds.exclude(at_stripe__in=at_stripe)
    return by_hand.filter(amount=amount, paid_at__gte=made_at).first()
