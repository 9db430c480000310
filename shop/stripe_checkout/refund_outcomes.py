"""Recording what Stripe says of a refund, whether it was made here or in Stripe's dashboard."""

from datetime import UTC, datetime
from decimal import Decimal
from functools import partial

import stripe
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from core.db import atomic_write
from shop.orders import disputes, refunds, states
from shop.orders.models import Order, Refund
from shop.storefront.money import written
from shop.stripe_checkout.amounts import from_minor
from shop.stripe_checkout.client import api
from shop.stripe_checkout.models import TOKEN, StripeRefund, StripeSession
from shop.stripe_checkout.notes import note_once

State = StripeRefund.State

# Any other status, such as "requires_action", is still pending.
OUTCOMES = {"succeeded": State.SUCCEEDED, "failed": State.FAILED, "canceled": State.FAILED}


def token_of(remote: stripe.Refund) -> str:
    metadata = remote.metadata
    return str(metadata[TOKEN]) if metadata is not None and TOKEN in metadata else ""


def refresh(session: StripeSession) -> None:
    """Records all of a payment's refunds. Whether one has failed decides what a later one is."""
    listed = api().refunds.list({"payment_intent": session.payment_intent, "limit": 100})
    oldest_first = list(listed.auto_paging_iter())[::-1]
    for remote in sorted(oldest_first, key=lambda remote: not _requests(session, remote).exists()):
        record(session, remote)


def _requests(session: StripeSession, remote: stripe.Refund) -> QuerySet[StripeRefund]:
    """Several, where one refund at Stripe pays several of the order's."""
    return session.refunds.filter(Q(stripe_id=remote.id) | Q(token=token_of(remote)))


@atomic_write
def record(session: StripeSession, remote: stripe.Refund) -> None:
    states.lock(session.order)
    state = OUTCOMES.get(remote.status or "", State.PENDING)
    requests = list(_requests(session, remote))
    if not requests and state != State.FAILED:  # Otherwise no money has moved.
        new = partial(StripeRefund, session=session, check_at=timezone.now())
        requests = [new(refund=refund) for refund in _enter_in_books(session, remote)] or [new()]
    reason = getattr(remote, "failure_reason", None) or remote.status
    for request in requests:
        if not request.stripe_id:
            request.stripe_id = remote.id
            request.save()
            if request.refund:
                refunds.mark_sent(request.refund, reference=remote.id)
        _move(request, state, _("Stripe answered: %(message)s") % {"message": reason})


@atomic_write
def record_refusal(request: StripeRefund, cause: str) -> None:
    states.lock(request.session.order)
    if unsent := request.session.refunds.filter(pk=request.pk, stripe_id="").first():
        _move(unsent, State.FAILED, cause)


def _move(request: StripeRefund, to: StripeRefund.State, cause: str) -> None:
    """Only forward: a bank may bounce a refund that succeeded, but a failed one stays failed."""
    if State.values.index(to) <= State.values.index(request.state):
        return
    request.state, request.check_at = to, None
    request.save()
    if request.refund and to == State.SUCCEEDED:
        refunds.mark_paid(request.refund, reference=request.stripe_id)
    elif request.refund:
        order = request.session.order
        # If a chargeback covers it, the buyer has the money and nobody need act.
        is_covered = order.charged_back >= request.refund.amount
        refunds.mark_failed(request.refund, error=cause, quiet=is_covered)
        disputes.offset_failed_refunds(order)
    else:
        text = (
            _("Money from the payment %(id)s has been given back.")
            if to == State.SUCCEEDED
            else _("Money from the payment %(id)s could not be given back. %(cause)s")
        )
        session = request.session
        note_once(session.order, text % {"id": session.payment_intent, "cause": cause})


def _enter_in_books(session: StripeSession, remote: stripe.Refund) -> list[Refund]:
    """For a refund made elsewhere. It pays what the buyer was owed, and the rest is a new one."""
    if session.state != StripeSession.State.PAID:
        return []
    order = session.order
    left = from_minor(remote.amount, order.currency)
    if marked := _marked_paid_since(order, left, datetime.fromtimestamp(remote.created, UTC)):
        return [marked]
    entered = refunds.covered_by(order, left)
    StripeRefund.objects.filter(refund__in=entered, stripe_id="").delete()  # They must not go too.
    left -= sum(refund.amount for refund in entered)
    if refunds.is_possible(order) and (amount := min(left, order.refundable)):
        is_paid = remote.status == "succeeded"
        entered.append(
            refunds.issue(
                order, key=remote.id, amount=amount, reference=remote.id, is_paid_back=is_paid
            )
        )
        left -= amount
    if left:
        entered.append(refunds.record_surplus(order, left, reference=remote.id))
        text = _("The refund %(id)s, made at Stripe, gave back %(amount)s more than was left.")
        note_once(order, text % {"id": remote.id, "amount": written(left, order.currency)})
    return entered


def _marked_paid_since(order: Order, amount: Decimal, made_at: datetime) -> Refund | None:
    """Staff may refund in the dashboard, and mark that paid before Stripe's news of it comes."""
    at_stripe = StripeRefund.objects.exclude(state=State.FAILED).exclude(stripe_id="")
    by_hand = order.refunds.exclude(at_stripe__in=at_stripe)
    return by_hand.filter(amount=amount, paid_at__gte=made_at).first()
