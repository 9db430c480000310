"""Makes the build of visits a job, and gives some fields plain names."""

from datetime import timedelta
from typing import Any

from django.apps.registry import Apps
from django.db import migrations, models

STATUSES = [
    ("working", "In progress"),
    ("done", "Done"),
    ("cancelled", "Cancelled"),
    ("failed", "Failed"),
]


def convert_builds(apps: Apps, schema_editor: object) -> None:
    """A build that is under way stays "working", so the sweep of jobs takes it up."""
    builds: Any = apps.get_model("analytics", "Build").objects
    for build in builds.all():
        if "taken" in build.plan:
            build.plan["earlier_overhang"] = build.plan.pop("taken")
        if build.retry_at:  # The wait before a retry now counts from the last heartbeat.
            build.status, build.heartbeat_at = "failed", build.retry_at - timedelta(minutes=30)
        elif build.error:
            build.status = "cancelled"
        build.save()


class Migration(migrations.Migration):
    dependencies = [("analytics", "0005_earlier_views")]

    operations = [
        migrations.RenameField("tally", "each", "breakdown"),
        migrations.RenameField("run", "cause", "error"),
        migrations.RenameField("run", "heard_at", "heartbeat_at"),
        migrations.AlterModelOptions(
            "run", {"verbose_name": "log analysis", "verbose_name_plural": "log analyses"}
        ),
        migrations.RenameField("build", "run", "run_in_progress"),
        migrations.RenameField("build", "span", "plan"),
        migrations.RenameField("build", "failure", "error"),
        migrations.AddField(
            "build",
            "status",
            models.CharField(
                "status", choices=STATUSES, db_index=True, default="working", max_length=10
            ),
        ),
        migrations.AddField("build", "progress", models.PositiveIntegerField(default=0)),
        migrations.AddField("build", "total", models.PositiveIntegerField(default=0)),
        migrations.AddField("build", "attempts", models.PositiveSmallIntegerField(default=0)),
        migrations.AddField("build", "lease", models.PositiveIntegerField(default=0)),
        migrations.AddField("build", "heartbeat_at", models.DateTimeField(null=True)),
        migrations.RunPython(convert_builds, migrations.RunPython.noop),
        migrations.RemoveField("build", "retry_at"),
    ]
