from datetime import timedelta
from typing import Any

from django.db import migrations, models
from django.utils import timezone


def make_lock(apps: Any, schema_editor: Any) -> None:
    apps.get_model("shop", "HoldLock").objects.get_or_create(pk=1)


def start_holds(apps: Any, schema_editor: Any) -> None:
    """Orders to be paid on collection had no deadline. Theirs is counted from now."""
    shop = apps.get_model("shop", "Storefront").objects
    days = shop.values_list("hold_days", flat=True).first() or 7
    apps.get_model("shop", "Order").objects.filter(
        status__in=["placed", "ready"], paid_at=None, pay_by=None
    ).update(pay_by=timezone.now() + timedelta(days=days))


def claim_orders(apps: Any, schema_editor: Any) -> None:
    """Guests' orders go to the members who have confirmed their addresses."""
    confirmed = apps.get_model("account", "EmailAddress").objects.filter(verified=True)
    owners = {email.lower(): member for email, member in confirmed.values_list("email", "user")}
    unowned = apps.get_model("shop", "Order").objects.filter(member=None, awaits_erasure=False)
    for number, email in unowned.values_list("pk", "email"):
        if member := owners.get(email.lower()):
            unowned.filter(pk=number).update(member=member)


class Migration(migrations.Migration):
    dependencies = [
        ("account", "0009_emailaddress_unique_primary_email"),
        ("shop", "0006_holds"),
    ]

    operations = [
        migrations.CreateModel(
            name="HoldLock",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
            ],
            options={"default_permissions": ()},
        ),
        migrations.RunPython(make_lock, migrations.RunPython.noop),
        migrations.RunPython(start_holds, migrations.RunPython.noop),
        migrations.RunPython(claim_orders, migrations.RunPython.noop),
    ]
