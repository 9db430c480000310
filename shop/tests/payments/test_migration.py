from decimal import Decimal
from importlib import import_module

import pytest
from django.apps import apps

from shop.orders import refunds
from shop.orders.models import Order, Refund
from shop.payments.models import StripeSession
from shop.tests.payments.helpers import fresh

migration = import_module("shop.migrations.0011_mark_test_orders")


@pytest.mark.parametrize(("paid_on", "is_test"), [("cs_test_1", True), ("cs_live_1", False)])
def test_an_earlier_order_is_a_test_if_it_was_paid_on_a_test_page(paid, paid_on, is_test):
    StripeSession.objects.update(stripe_id=paid_on)
    paid.stripe_sessions.create(stripe_id="cs_test_0", state="closed")
    migration.mark_test_orders(apps, None)
    assert Order.objects.get().is_test == is_test


def test_an_earlier_refund_under_way_gets_its_reference(paid, stripe, reconcile):
    stripe.refund_status = "pending"
    sent = refunds.issue_refund(paid, key="a", amount=Decimal(5))
    reconcile()
    unsent = refunds.issue_refund(paid, key="b", amount=Decimal(5))
    Refund.objects.update(reference="")
    migration.mark_sent_refunds(apps, None)
    assert (fresh(sent).reference, fresh(unsent).reference) == (stripe.refunds[0]["id"], "")
