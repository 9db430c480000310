import uuid

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("analytics", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Run",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("options", models.JSONField()),
                (
                    "status",
                    models.CharField(
                        choices=[("running", "Running"), ("done", "Done"), ("failed", "Failed")],
                        db_index=True,
                        default="running",
                        max_length=8,
                    ),
                ),
                (
                    "stage",
                    models.CharField(
                        choices=[
                            ("prepare", "prepare"),
                            ("map", "map"),
                            ("reduce", "reduce"),
                            ("merge", "merge"),
                            ("publish", "publish"),
                        ],
                        max_length=16,
                    ),
                ),
                ("cause", models.TextField(blank=True, help_text="Why the run failed.")),
                ("started_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "sent_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="When parts were last sent."
                    ),
                ),
                (
                    "heard_at",
                    models.DateTimeField(
                        help_text="When a worker was last at work on it.", null=True
                    ),
                ),
                (
                    "resends",
                    models.PositiveSmallIntegerField(
                        default=0, help_text="Since a part last finished."
                    ),
                ),
                ("ended_at", models.DateTimeField(null=True)),
            ],
            options={
                "verbose_name": "sessionizer run",
            },
        ),
        migrations.CreateModel(
            name="Part",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "stage",
                    models.CharField(
                        choices=[
                            ("prepare", "prepare"),
                            ("map", "map"),
                            ("reduce", "reduce"),
                            ("merge", "merge"),
                            ("publish", "publish"),
                        ],
                        max_length=16,
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="parts",
                        to="analytics.run",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("run", "stage", "number"), name="one_row_per_part"
                    )
                ],
            },
        ),
    ]
