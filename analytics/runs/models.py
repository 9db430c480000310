import uuid
from pathlib import Path

from django.conf import settings
from django.db import models
from django.utils import timezone

from analytics.runs.folder import RunFolder
from analytics.sessionizer.options import Options
from analytics.sessionizer.pipeline import Stage

STAGE_CHOICES = [(stage.value, stage.value) for stage in Stage]


def work_folder() -> Path:
    """Every worker must see the same files here, though not necessarily at the same path."""
    return settings.WORK_FOLDER / "sessionizer"


class Run(models.Model):
    class Status(models.TextChoices):
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    options = models.JSONField()
    status = models.CharField(max_length=8, choices=Status, default=Status.RUNNING, db_index=True)
    stage = models.CharField(max_length=16, choices=STAGE_CHOICES)
    cause = models.TextField(blank=True, help_text="Why the run failed.")
    started_at = models.DateTimeField(default=timezone.now)
    sent_at = models.DateTimeField(default=timezone.now, help_text="When parts were last sent.")
    heard_at = models.DateTimeField(null=True, help_text="When a worker was last at work on it.")
    resends = models.PositiveSmallIntegerField(default=0, help_text="Since a part last finished.")
    ended_at = models.DateTimeField(null=True)

    class Meta:
        verbose_name = "sessionizer run"

    def __str__(self) -> str:
        return f"{self.options['site']}, {self.started_at:%Y-%m-%d %H:%M}"

    @property
    def folder(self) -> RunFolder:
        return RunFolder(work_folder() / str(self.id), Options.from_json(self.options))


class Part(models.Model):
    run = models.ForeignKey(Run, models.CASCADE, related_name="parts")
    stage = models.CharField(max_length=16, choices=STAGE_CHOICES)
    number = models.PositiveIntegerField()
    attempts = models.PositiveSmallIntegerField(default=0)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=("run", "stage", "number"), name="one_row_per_part"),
        )

    def __str__(self) -> str:
        return f"{self.stage} part {self.number}"
