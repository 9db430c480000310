"""Sending the shop's refunds to Stripe, each exactly once."""

import stripe
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _
from stripe.params import RefundCreateParams

from core.db import atomic_write
from shop.orders import refunds, states
from shop.orders.models import Payment, Refund
from shop.stripe_checkout import refund_outcomes
from shop.stripe_checkout.amounts import to_minor
from shop.stripe_checkout.client import api, cause, is_outage
from shop.stripe_checkout.models import TOKEN, StripeRefund, StripeSession
from shop.stripe_checkout.notes import note_once


def unqueued() -> QuerySet[Refund]:
    return Refund.objects.filter(
        state=Refund.State.PENDING,
        order__payment=Payment.STRIPE,
        order__is_disputed=False,
        at_stripe=None,
    )


@atomic_write
def queue(refund: Refund) -> None:
    states.lock(refund.order)
    if not unqueued().filter(pk=refund.pk).exists():
        return
    if session := refund.order.stripe_sessions.filter(state=StripeSession.State.PAID).first():
        StripeRefund.objects.create(session=session, refund=refund, check_at=timezone.now())
    else:
        refunds.mark_failed(refund, error=_("The order was not paid through Stripe."))


def advance(request: StripeRefund) -> None:
    """Sends it if Stripe does not have it, and records how it stands."""
    try:
        # Stripe forgets an idempotency key after a day, but keeps the token in the metadata.
        refund_outcomes.refresh(request.session)
        is_unsent = StripeRefund.objects.filter(pk=request.pk, stripe_id="").exists()
        if is_unsent and (remote := _send(request)):
            refund_outcomes.record(request.session, remote)
    except stripe.StripeError as error:
        if error.http_status == 404:  # The key is another account's, or another mode's.
            refund_outcomes.record_refusal(request, cause(error))
        elif not is_outage(error):
            text = _("A refund is waiting, and will be tried again. %(cause)s")
            note_once(request.session.order, text % {"cause": cause(error)})
        raise


def _send(request: StripeRefund) -> stripe.Refund | None:
    parameters: RefundCreateParams = {
        "payment_intent": request.session.payment_intent,
        "metadata": {TOKEN: request.token},
    }
    if request.refund_id:  # Otherwise the whole payment goes back.
        refund = Refund.objects.select_related("order").get(pk=request.refund_id)
        if refund.state != Refund.State.PENDING:  # Staff have paid it another way.
            StripeRefund.objects.filter(pk=request.pk).update(check_at=None)
            return None
        if refund.order.is_disputed:
            return None
        parameters["amount"] = to_minor(refund.amount, refund.order.currency)
    try:
        return api().refunds.create(parameters, {"idempotency_key": request.token})
    except (stripe.InvalidRequestError, stripe.CardError) as error:
        refund_outcomes.record_refusal(request, cause(error))
        return None
