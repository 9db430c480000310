import logging
import time
from threading import BoundedSemaphore
from typing import Any

import stripe
from celery import shared_task
from django.conf import settings
from django.dispatch import receiver
from django.utils import timezone

from core import hold
from core.jobs import start_soon
from shop.orders.history import order_changed
from shop.orders.models import OrderEvent, Payment, Status
from shop.stripe_checkout import events, refunding, settling
from shop.stripe_checkout.client import cause
from shop.stripe_checkout.models import StripeRefund, StripeSession

logger = logging.getLogger(__name__)

# Then the worker is free for other jobs, and the next run goes on.
SECONDS_PER_RUN = 30
# While Stripe hangs, the worker's other threads stay free for mail. `reconcile` does the rest.
FOLLOWING_UP = BoundedSemaphore(2)


@receiver(order_changed)
def follow_up_soon(event: OrderEvent, **ignored: Any) -> None:
    if event.order.payment == Payment.STRIPE and event.order.status != Status.PENDING:
        start_soon(follow_up, event.order_id)


@shared_task(ignore_result=True)
def follow_up(number: int) -> None:
    """Closes an order's payment page and sends its refunds, without waiting for `reconcile`."""
    if not settings.STRIPE_SECRET_KEY or not FOLLOWING_UP.acquire(blocking=False):
        return
    try:
        for refund in refunding.unqueued().filter(order=number):
            refunding.queue(refund)
        for session in StripeSession.objects.filter(order=number, check_at__isnull=False):
            _check(session)
        due = StripeRefund.objects.filter(check_at__lte=timezone.now())
        for request in due.filter(session__order=number):
            _check(request)
    finally:
        FOLLOWING_UP.release()


@shared_task(ignore_result=True)
def reconcile() -> None:
    """Makes good every lost webhook and task."""
    if not settings.STRIPE_SECRET_KEY:
        return
    deadline = time.monotonic() + SECONDS_PER_RUN
    for refund in refunding.unqueued():
        refunding.queue(refund)
    for model in (StripeSession, StripeRefund):
        for request in model.objects.filter(check_at__lte=timezone.now()).order_by("check_at"):
            if time.monotonic() > deadline:
                return
            _check(request)
    try:
        events.catch_up()
    except stripe.StripeError as error:
        logger.warning("Stripe's events were not read. %s", cause(error))


def _check(request: StripeSession | StripeRefund) -> None:
    if isinstance(request, StripeRefund) and hold.is_on():
        return  # It stays due, and goes within a minute of the release.
    request.postpone()  # First, so that one which keeps failing holds up no other.
    try:
        if isinstance(request, StripeSession):
            settling.refresh(request)
        else:
            refunding.advance(request)
    except stripe.StripeError as error:
        logger.warning("%r was not checked. %s", request, cause(error))
        if error.http_status == 404 and isinstance(request, StripeSession):
            # The key is another account's now, as when a shop leaves test mode.
            abandoned = StripeSession.objects.exclude(order__status=Status.PENDING)
            abandoned.filter(pk=request.pk).update(check_at=None)
