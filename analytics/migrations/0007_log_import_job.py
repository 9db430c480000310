"""Makes an import of logs a job."""

from typing import Any

from django.apps.registry import Apps
from django.db import migrations, models

STATUSES = [
    ("working", "In progress"),
    ("done", "Done"),
    ("cancelled", "Cancelled"),
    ("failed", "Failed"),
]


def convert_imports(apps: Apps, schema_editor: object) -> None:
    """An unfinished import is "working" with no heartbeat, so the sweep of jobs takes it up."""
    imports: Any = apps.get_model("analytics", "LogImport").objects
    imports.update(total=100)
    imports.filter(status="saving").update(status="working", is_saving=True)
    imports.filter(status="reading").update(status="working")


class Migration(migrations.Migration):
    dependencies = [("analytics", "0006_build_job")]

    operations = [
        migrations.RenameField("logimport", "stage", "status"),
        migrations.RenameField("logimport", "percent", "progress"),
        migrations.RenameField("logimport", "failure", "error"),
        migrations.AlterField(
            "logimport",
            "status",
            models.CharField(
                "status", choices=STATUSES, db_index=True, default="working", max_length=10
            ),
        ),
        migrations.AlterField("logimport", "progress", models.PositiveIntegerField(default=0)),
        migrations.AddField("logimport", "total", models.PositiveIntegerField(default=0)),
        migrations.AddField("logimport", "lease", models.PositiveIntegerField(default=0)),
        migrations.AddField("logimport", "heartbeat_at", models.DateTimeField(null=True)),
        migrations.AddField("logimport", "is_saving", models.BooleanField(default=False)),
        migrations.RunPython(convert_imports, migrations.RunPython.noop),
    ]
