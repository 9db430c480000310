from typing import Any

from django.db import migrations


def mark_test_orders(apps: Any, schema_editor: Any) -> None:
    """Stripe's ids tell the mode. The page on which an order was paid is the one that counts."""
    Order = apps.get_model("shop", "Order")
    tests = apps.get_model("shop", "StripeSession").objects.filter(stripe_id__startswith="cs_test_")
    Order.objects.filter(pk__in=tests.filter(state="paid").values("order")).update(is_test=True)
    Order.objects.filter(pk__in=tests.values("order"), paid_at=None).update(is_test=True)


def mark_sent_refunds(apps: Any, schema_editor: Any) -> None:
    """A refund that Stripe has taken on is pending, and has Stripe's id as its reference."""
    Refund = apps.get_model("shop", "Refund")
    under_way = apps.get_model("shop", "StripeRefund").objects.filter(state="pending")
    for refund, stripe_id in under_way.exclude(stripe_id="").values_list("refund", "stripe_id"):
        owed = Refund.objects.filter(pk=refund).exclude(state="paid")
        owed.update(state="pending", reference=stripe_id, error="")


class Migration(migrations.Migration):
    dependencies = [("shop", "0010_disputes_and_test_orders")]

    operations = [
        migrations.RunPython(mark_test_orders, migrations.RunPython.noop),
        migrations.RunPython(mark_sent_refunds, migrations.RunPython.noop),
    ]
