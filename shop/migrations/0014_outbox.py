"""Requests to Stripe, and finished books that are still to be shelved, join the outbox."""

from typing import Any

import django.utils.timezone
from django.db import migrations, models


def move_to_outbox(apps: Any, schema_editor: Any) -> None:
    Event = apps.get_model("core", "PendingEvent")
    places = apps.get_model("shop", "Place").objects.filter(awaits_shelving=True)
    events = (Event(name="book_finished", row_id=pk) for pk in places.values_list("pk", flat=True))
    Event.objects.bulk_create(events, batch_size=1000)


class Migration(migrations.Migration):
    dependencies = [
        ("core", "0001_initial"),
        ("shop", "0013_plain_names_for_books"),
    ]

    operations = [
        migrations.RunPython(move_to_outbox, migrations.RunPython.noop),
        migrations.RemoveField(
            model_name="place",
            name="awaits_shelving",
        ),
        migrations.RenameField("striperefund", "check_at", "due_at"),
        migrations.RenameField("stripesession", "check_at", "due_at"),
        migrations.AddField(
            model_name="striperefund",
            name="attempts",
            field=models.PositiveIntegerField(default=0, verbose_name="attempts"),
        ),
        migrations.AlterField(
            model_name="striperefund",
            name="due_at",
            field=models.DateTimeField(
                db_index=True,
                default=django.utils.timezone.now,
                null=True,
                verbose_name="next attempt",
            ),
        ),
        migrations.AddField(
            model_name="stripesession",
            name="attempts",
            field=models.PositiveIntegerField(default=0, verbose_name="attempts"),
        ),
        migrations.AlterField(
            model_name="stripesession",
            name="due_at",
            field=models.DateTimeField(
                db_index=True,
                default=django.utils.timezone.now,
                null=True,
                verbose_name="next attempt",
            ),
        ),
    ]
