"""A purchase, a refund and a dispute in Stripe's own test mode. No webhook is needed."""

import os
import time
from datetime import timedelta
from decimal import Decimal

import pytest
import stripe as library
from django.utils import timezone

from shop.orders import refunds
from shop.payments import tasks
from shop.payments.models import StripeEventCursor
from shop.tests.payments.helpers import books_today, fresh, notes, refunds_of

KEY = os.environ.get("TEST_STRIPE_KEY", "")

pytestmark = pytest.mark.skipif(
    not KEY.startswith("sk_test_"),
    reason="This needs Stripe itself: set TEST_STRIPE_KEY to a test-mode secret key, sk_test_…",
)


@pytest.fixture(autouse=True)
def stripe(settings):
    """In place of the stand-in."""
    settings.STRIPE_API_URL, settings.STRIPE_SECRET_KEY = library.DEFAULT_API_BASE, KEY
    settings.SITE_URL = "https://example.com"
    return library.StripeClient(KEY)


def pay_with(card, order, client, stripe):
    """Stripe has no public API that pays a page. These are the calls of `stripe trigger`."""
    assert client.get(order.pay_url).status_code == 302, notes(order)
    page = f"/v1/payment_pages/{order.stripe_sessions.get().stripe_id}"
    stripe.raw_request("get", page)
    method = stripe.v1.payment_methods.create(
        {
            "type": "card",
            "card": {"token": card},
            "billing_details": {"email": order.email, "name": order.name},
        }
    )
    total = int(order.total * 100)
    stripe.raw_request("post", f"{page}/confirm", payment_method=method.id, expected_amount=total)
    wait_until(lambda: fresh(order).paid_at, order)


def wait_until(has_happened, order):
    for _ in range(60):
        tasks.follow_up(order.number)
        StripeEventCursor.objects.update(read_until=timezone.now() - timedelta(minutes=16))
        tasks.reconcile()
        if has_happened():
            return
        time.sleep(2)
    pytest.fail(f"It did not happen. Refunds: {refunds_of(order)}. Notes: {notes(order)}")


def test_a_purchase_and_its_refunds(order, client, stripe):
    pay_with("tok_visa", order, client, stripe)
    assert (fresh(order).status, fresh(order).is_test, books_today()) == ("placed", True, (0, []))
    refunds.issue_refund(order, key="k", amount=Decimal(5))
    wait_until(lambda: refunds_of(order) == [("5.00", "paid")], order)
    stripe.v1.refunds.create({"payment_intent": order.payment_reference})
    wait_until(lambda: refunds_of(order) == [("5.00", "paid"), ("15.00", "paid")], order)
    assert fresh(order).status == "refunded"


def test_a_dispute_that_is_lost(order, client, stripe):
    pay_with("tok_createDispute", order, client, stripe)
    wait_until(lambda: fresh(order).is_disputed, order)
    stripe.v1.disputes.close(order.disputes.get().reference)
    wait_until(lambda: not fresh(order).is_disputed, order)
    assert (fresh(order).status, fresh(order).charged_back) == ("cancelled", order.total)
