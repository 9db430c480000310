"""Order events that buyers may not have been told of become events in the outbox."""

from typing import Any

from django.db import migrations, models


def move_to_outbox(apps: Any, schema_editor: Any) -> None:
    read = dict(apps.get_model("messenger", "Bookmark").objects.values_list("name", "last_id"))
    if "deliveries" in read:
        apps.get_model("messenger", "ReminderCursor").objects.create(
            pk=1, last_id=read["deliveries"]
        )
    Event = apps.get_model("core", "PendingEvent")
    unread = apps.get_model("shop", "OrderEvent").objects.filter(pk__gt=read.get("order events", 0))
    ids = unread.order_by("pk").values_list("pk", flat=True)
    Event.objects.bulk_create(
        (Event(name="order_changed", row_id=pk) for pk in ids), batch_size=1000
    )


class Migration(migrations.Migration):
    dependencies = [
        ("core", "0001_initial"),
        ("messenger", "0005_plain_names"),
        ("shop", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="ReminderCursor",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("last_id", models.PositiveBigIntegerField(default=0)),
            ],
        ),
        migrations.RunPython(move_to_outbox, migrations.RunPython.noop),
        migrations.DeleteModel(
            name="Bookmark",
        ),
    ]
