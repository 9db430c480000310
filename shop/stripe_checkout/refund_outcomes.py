"""Recording what Stripe says of a refund, whether it was made here or in Stripe's dashboard."""

import stripe
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from core.errors import Refusal
from core.transactions import atomic_write
from shop.orders import refunds, states
from shop.orders.models import Refund
from shop.storefront.money import written
from shop.stripe_checkout.amounts import from_minor
from shop.stripe_checkout.models import TOKEN, StripeRefund, StripeSession
from shop.stripe_checkout.notes import note_once

State = StripeRefund.State

# Any other status, such as "requires_action", is still pending.
OUTCOMES = {"succeeded": State.SUCCEEDED, "failed": State.FAILED, "canceled": State.FAILED}


def token_of(remote: stripe.Refund) -> str:
    metadata = remote.metadata
    return str(metadata[TOKEN]) if metadata is not None and TOKEN in metadata else ""


@atomic_write
def record(session: StripeSession, remote: stripe.Refund) -> None:
    states.lock(session.order)
    state = OUTCOMES.get(remote.status or "", State.PENDING)
    request = session.refunds.filter(Q(stripe_id=remote.id) | Q(token=token_of(remote))).first()
    if request is None:
        if state == State.FAILED:
            return  # Made elsewhere, and no money has moved.
        request = StripeRefund(
            session=session, refund=_enter_in_books(session, remote), check_at=timezone.now()
        )
    request.stripe_id = remote.id
    request.save()
    reason = getattr(remote, "failure_reason", None) or remote.status
    _move(request, state, _("Stripe answered: %(message)s") % {"message": reason})


@atomic_write
def record_refusal(request: StripeRefund, cause: str) -> None:
    states.lock(request.session.order)
    request.refresh_from_db()
    if not request.stripe_id:
        _move(request, State.FAILED, cause)


def _move(request: StripeRefund, to: StripeRefund.State, cause: str) -> None:
    """Only forward: a bank may bounce a refund that succeeded, but a failed one stays failed."""
    if State.values.index(to) <= State.values.index(request.state):
        return
    request.state, request.check_at = to, None
    request.save()
    if request.refund and to == State.SUCCEEDED:
        refunds.mark_paid(request.refund, reference=request.stripe_id)
    elif request.refund:
        refunds.mark_failed(request.refund, error=cause)
    else:
        text = (
            _("Money from the payment %(id)s has been given back.")
            if to == State.SUCCEEDED
            else _("Money from the payment %(id)s could not be given back. %(cause)s")
        )
        session = request.session
        note_once(session.order, text % {"id": session.payment_intent, "cause": cause})


def _enter_in_books(session: StripeSession, remote: stripe.Refund) -> Refund | None:
    """For a refund from the dashboard, which may be a second try at one that failed."""
    if session.state != StripeSession.State.PAID:
        return None
    order = session.order
    amount = from_minor(remote.amount, order.currency)
    failed = order.refunds.filter(state=Refund.State.FAILED, amount=amount)
    if owed := failed.exclude(at_stripe__state=State.PENDING).first():
        return owed
    try:
        return refunds.issue(order, key=remote.id, amount=amount, reference=remote.id)
    except Refusal as refusal:
        text = _("The refund %(id)s of %(amount)s, made at Stripe, is not recorded here. %(why)s")
        facts = {"id": remote.id, "amount": written(amount, order.currency), "why": refusal}
        note_once(order, text % facts)
        return None
