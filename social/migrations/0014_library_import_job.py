"""A library import becomes a `core.jobs.Job`, and its fields and states get plain names."""

from typing import Any

from django.db import migrations, models
from django.db.models import F


def convert(apps: Any, _editor: Any) -> None:
    imports = apps.get_model("social", "LibraryImport").objects
    imports.update(progress=F("shelved") + F("unchanged") + F("waiting"))
    rows = apps.get_model("social", "LibraryRow").objects
    rows.filter(state="doubtful").update(state="undecided")


def convert_back(apps: Any, _editor: Any) -> None:
    rows = apps.get_model("social", "LibraryRow").objects
    rows.filter(state="undecided").update(state="doubtful")


class Migration(migrations.Migration):
    dependencies = [("social", "0013_outbox")]

    operations = [
        migrations.RenameField("libraryimport", "stage", "status"),
        migrations.RenameField("libraryimport", "heard_at", "heartbeat_at"),
        migrations.RenameField("libraryimport", "fruitless_turns", "attempts"),
        migrations.RenameField("libraryimport", "reached_row", "last_row_id"),
        migrations.RenameField("libraryimport", "left", "waiting"),
        migrations.RenameField("libraryimport", "remarks", "warnings"),
        migrations.RenameField("libraryimport", "remark_count", "warning_count"),
        migrations.AddField("libraryimport", "progress", models.PositiveIntegerField(default=0)),
        migrations.AddField("libraryimport", "lease", models.PositiveIntegerField(default=0)),
        migrations.AddField("libraryimport", "error", models.TextField(blank=True)),
        migrations.AlterField("libraryimport", "total", models.PositiveIntegerField(default=0)),
        migrations.AlterField(
            "libraryimport",
            "status",
            models.CharField(
                choices=[
                    ("working", "In progress"),
                    ("done", "Done"),
                    ("cancelled", "Cancelled"),
                    ("failed", "Failed"),
                ],
                db_index=True,
                default="working",
                max_length=10,
                verbose_name="status",
            ),
        ),
        migrations.AlterField(
            "libraryrow",
            "state",
            models.CharField(
                choices=[
                    ("queued", "Queued"),
                    ("undecided", "Undecided"),
                    ("missing", "Missing"),
                    ("chosen", "Chosen"),
                ],
                default="queued",
                max_length=10,
            ),
        ),
        migrations.RunPython(convert, convert_back),
    ]
