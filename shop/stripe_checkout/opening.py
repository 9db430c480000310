"""Opening an order's payment page: the same one, however often it is asked for."""

from collections.abc import Callable
from datetime import timedelta

import stripe
from django.utils import timezone

from core.db import atomic_write
from shop.orders import payments, states
from shop.orders.models import Order, Status
from shop.stripe_checkout import settling
from shop.stripe_checkout.client import api
from shop.stripe_checkout.models import StripeSession
from shop.stripe_checkout.parameters import session_parameters

State = StripeSession.State

# Stripe wants 30 minutes or more from when it gets the request, which may be a repeated one.
PAGE_LIFETIME = timedelta(minutes=35)
REPEATABLE_FOR = timedelta(minutes=3)
# The books are held a little longer than the page is open, for a payment in its last moment.
GRACE = timedelta(minutes=5)
TRIES_BEHIND_A_TWIN = 4


def payment_page(order: Order, return_url: Callable[[str], str]) -> str | None:
    """Its address, or None if there is nothing to pay now. `return_url` is given the token."""
    session = _current_session(order, return_url)
    if session is None or not (session.stripe_id or _create(session)):
        return None
    return settling.refresh(session).url


@atomic_write
def _current_session(order: Order, return_url: Callable[[str], str]) -> StripeSession | None:
    states.lock(order)
    if order.status != Status.PENDING:
        return None
    now = timezone.now()
    # A request that was never answered may have made a page, but nobody has its address.
    unanswered = order.stripe_sessions.filter(stripe_id="", created_at__lt=now - REPEATABLE_FOR)
    unanswered.update(state=State.CLOSED)
    if current := order.stripe_sessions.filter(
        state__in=[State.OPEN, *StripeSession.DELAYED]
    ).first():
        return current
    session = StripeSession(order=order)
    session.parameters = session_parameters(
        order,
        token=session.token,
        return_url=return_url(session.token),
        expires_at=now + PAGE_LIFETIME,
    )
    session.save()
    session.refresh_from_db()  # MySQL reorders JSON, and each request should be the same.
    return session


def _create(session: StripeSession, tries: int = TRIES_BEHIND_A_TWIN) -> bool:
    try:
        made = api().checkout.sessions.create(
            session.parameters, {"idempotency_key": session.token}
        )
    except stripe.StripeError as error:
        is_behind_a_twin = error.http_status == 409
        if is_behind_a_twin and tries > 1:
            return _create(session, tries - 1)
        if error.http_status and not is_behind_a_twin:
            # Stripe would answer this key with this error for a day, so the next try gets another.
            StripeSession.objects.filter(pk=session.pk, stripe_id="").delete()
        raise
    return _record(session, made)


@atomic_write
def _record(session: StripeSession, made: stripe.checkout.Session) -> bool:
    """False if the request was given up meanwhile."""
    states.lock(session.order)
    session.stripe_id = made.id
    still_wanted = StripeSession.objects.filter(pk=session.pk, state=State.OPEN)
    if not still_wanted.update(stripe_id=made.id, parameters={}, check_at=timezone.now()):
        return False
    states.update(session.order, is_test=not made.livemode)
    payments.hold_until(session.order, session.created_at + PAGE_LIFETIME + GRACE)
    return True
