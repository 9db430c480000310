"""Follows and likes whose notice is still to be sent become events in the outbox."""

from typing import Any

from django.db import migrations

EVENTS = {
    "Follow": "follow_began",
    "FollowRequest": "follow_requested",
    "ReviewLike": "review_liked",
}


def move_to_outbox(apps: Any, schema_editor: Any) -> None:
    Event = apps.get_model("core", "PendingEvent")
    for model, name in EVENTS.items():
        rows = apps.get_model("social", model).objects.filter(awaits_notice=True).order_by("pk")
        events = (Event(name=name, row_id=pk) for pk in rows.values_list("pk", flat=True))
        Event.objects.bulk_create(events, batch_size=1000)


class Migration(migrations.Migration):
    dependencies = [
        ("core", "0001_initial"),
        ("social", "0012_fill_shelf_audiences"),
    ]

    operations = [
        migrations.RunPython(move_to_outbox, migrations.RunPython.noop),
        migrations.RemoveField(
            model_name="follow",
            name="awaits_notice",
        ),
        migrations.RemoveField(
            model_name="followrequest",
            name="awaits_notice",
        ),
        migrations.RemoveField(
            model_name="reviewlike",
            name="awaits_notice",
        ),
    ]
