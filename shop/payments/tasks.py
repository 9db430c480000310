"""The tasks that keep orders and refunds in step with Stripe."""

import logging
import time
from threading import BoundedSemaphore

import stripe
from celery import shared_task

from core import hold
from core.jobs import start_soon
from shop.orders.models import OrderEvent, Payment, Status
from shop.payments import events, refunds, services
from shop.payments.client import describe_error
from shop.payments.models import StripeRefund, StripeSession
from shop.storefront.queries import stripe_keys

logger = logging.getLogger(__name__)

# After this, `reconcile` frees the worker and leaves the rest to its next run.
SECONDS_PER_RUN = 30
# Only two threads follow up at once, so that the others can send mail while Stripe hangs.
FOLLOW_UP_SLOTS = BoundedSemaphore(2)


def follow_up_soon(event: OrderEvent) -> None:
    if event.order.payment == Payment.STRIPE and event.order.status != Status.PENDING:
        start_soon(follow_up, event.order_id)


@shared_task(ignore_result=True)
def follow_up(number: int) -> None:
    """Closes an order's payment page and sends its refunds, without waiting for `reconcile`."""
    if not stripe_keys().secret_key or not FOLLOW_UP_SLOTS.acquire(blocking=False):
        return
    try:
        for refund in refunds.unqueued_refunds().filter(order=number):
            refunds.queue_refund(refund)
        for session in StripeSession.waiting().filter(order=number):
            _check(session)
        for request in StripeRefund.due().filter(session__order=number):
            _check(request)
    finally:
        FOLLOW_UP_SLOTS.release()


@shared_task(ignore_result=True)
def reconcile() -> None:
    """The outbox runs it every minute. It does the work of any webhook or task that was lost."""
    if not stripe_keys().secret_key:
        return
    deadline = time.monotonic() + SECONDS_PER_RUN
    for refund in refunds.unqueued_refunds():
        refunds.queue_refund(refund)
    for model in (StripeSession, StripeRefund):
        for request in model.due():
            if time.monotonic() > deadline:
                return
            _check(request)
    try:
        events.catch_up()
    except stripe.StripeError as error:
        logger.warning("Stripe's events were not read. %s", describe_error(error))


def _check(request: StripeSession | StripeRefund) -> None:
    if isinstance(request, StripeRefund) and hold.is_on():
        return  # It stays due, and is sent within a minute of the site's release.
    if not request.claim():
        return
    try:
        if isinstance(request, StripeSession):
            services.sync_session(request)
        else:
            refunds.process_refund(request)
    except stripe.StripeError as error:
        logger.warning("%r was not checked. %s", request, describe_error(error))
        if error.http_status == 404 and isinstance(request, StripeSession):
            # The key is another account's now, as when a shop leaves test mode.
            abandoned = StripeSession.objects.exclude(order__status=Status.PENDING)
            abandoned.filter(pk=request.pk).update(due_at=None)
