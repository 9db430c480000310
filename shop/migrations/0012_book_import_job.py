"""An import of books becomes a `core.jobs.Job`."""

from typing import Any

from django.db import migrations, models


def merge_stages(apps: Any, _editor: Any) -> None:
    """`is_confirmed` tells a check from an import, so both have the same statuses."""
    imports = apps.get_model("shop", "BookImport").objects
    imports.filter(status__in=["checking", "importing"]).update(status="working")
    imports.filter(status="previewed").update(status="done")


class Migration(migrations.Migration):
    dependencies = [("shop", "0011_mark_test_orders")]

    operations = [
        migrations.RenameField("bookimport", "stage", "status"),
        migrations.RenameField("bookimport", "failure", "error"),
        migrations.RenameField("bookimport", "reached_line", "progress"),
        migrations.RenameField("bookimport", "lines", "total"),
        migrations.RenameField("bookimport", "turn", "lease"),
        migrations.RenameField("bookimport", "heard_at", "heartbeat_at"),
        migrations.RenameField("bookimport", "fruitless_turns", "attempts"),
        migrations.AlterField(
            "bookimport",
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
        migrations.RunPython(merge_stages, migrations.RunPython.noop),
    ]
