"""Sites, their stored days of visits, the job that builds them, and the chord's ledger."""

import shutil
import uuid
from pathlib import Path
from typing import Self
from urllib.parse import unquote

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import models
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from analytics.logs.files import OWN_HOST, TOPOLOGY_FOLDER, log_folder
from analytics.sessionizer.options import Options
from analytics.sessionizer.pipeline import Stage
from analytics.visits.run_folder import RunFolder, runs_folder
from core.db import ExactCharField
from core.jobs import Job, JobStatus

FILTERED_FOLDER = "filtered"  # In a day's folder. See `filters`.
STAGE_CHOICES = [(stage.value, stage.value) for stage in Stage]


class Site(models.Model):
    """This site, or another whose logs were imported or shipped."""

    host = ExactCharField(_("host"), max_length=253, unique=True, blank=True)

    class Meta:
        verbose_name = _("analysed site")
        verbose_name_plural = _("analysed sites")

    def __str__(self) -> str:
        return gettext("This site") if self.is_own else self.host

    @classmethod
    def own(cls) -> Self:
        return cls.objects.get_or_create(host=OWN_HOST)[0]

    @property
    def is_own(self) -> bool:
        return self.host == OWN_HOST

    @property
    def logs(self) -> Path:
        return log_folder(self.host)

    @property
    def topology(self) -> Path:
        return self.logs / TOPOLOGY_FOLDER

    @property
    def days_folder(self) -> Path:
        return _days_folder(self.pk)


def _days_folder(site_id: int) -> Path:
    return settings.ANALYTICS_FOLDER / "days" / str(site_id)


class Day(models.Model):
    """The visits that began on one day in the shop's time zone, as a folder of Parquet tables.

    The tables are never changed. A rebuild writes another folder, and the row then points there.
    """

    site = models.ForeignKey(Site, models.CASCADE, related_name="days")
    day = models.DateField(_("day"))
    version = models.CharField(max_length=32, editable=False)
    visits = models.PositiveIntegerField(_("visits"))
    hits = models.PositiveIntegerField(_("hits"))
    has_visits = models.BooleanField(default=True, help_text=_("False once only totals are left."))
    is_simulated = models.BooleanField(_("holds simulated traffic"), default=False)
    built_at = models.DateTimeField(_("built"), auto_now=True)

    class Meta:
        verbose_name = _("day of visits")
        verbose_name_plural = _("days of visits")
        constraints = [models.UniqueConstraint(fields=["site", "day"], name="one_day_per_site")]

    def __str__(self) -> str:
        return f"{self.site}: {self.day}"

    @property
    def folder(self) -> Path:
        return _days_folder(self.site_id) / f"{self.day}.{self.version}"

    def file(self, table: str) -> Path:
        return self.folder / f"{table}.parquet"


class Goal(models.Model):
    """Pages that a visit should reach in order. One page is a goal, and several are a funnel."""

    MAX_PAGES = 10

    site = models.ForeignKey(Site, models.CASCADE, related_name="goals", verbose_name=_("site"))
    name = models.CharField(_("name"), max_length=100)
    pages = models.TextField(
        _("pages"),
        max_length=2000,
        help_text=_("One path on each line, such as /thanks/. A * stands for any text: /blog/*."),
    )

    class Meta:
        verbose_name = _("goal")
        verbose_name_plural = _("goals and funnels")

    def __str__(self) -> str:
        return self.name

    @property
    def patterns(self) -> list[str]:
        return [unquote(line.strip()) for line in self.pages.splitlines() if line.strip()]

    def clean(self) -> None:
        if len(self.patterns) > self.MAX_PAGES or any(line[0] != "/" for line in self.patterns):
            problem = _("Give at most %d paths, each beginning with /.") % self.MAX_PAGES
            raise ValidationError({"pages": problem})


class Source(models.Model):
    """A digest of what a day was last built from. A day with no visits has one too."""

    site = models.ForeignKey(Site, models.CASCADE, related_name="sources")
    day = models.DateField()
    digest = models.CharField(max_length=64)
    # For each visitor whose visit ran past midnight: when it ended, in Unix time.
    overhang = models.JSONField(default=dict)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["site", "day"], name="one_source_a_day")]

    def __str__(self) -> str:
        return f"{self.site}: {self.day}"


class Run(models.Model):
    """One run of the sessionizer on the Celery workers. `ledger` makes every change to it."""

    class Status(models.TextChoices):
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    options = models.JSONField()
    status = models.CharField(max_length=8, choices=Status, default=Status.RUNNING, db_index=True)
    stage = models.CharField(max_length=16, choices=STAGE_CHOICES)
    error = models.TextField(blank=True, help_text="Why the run failed.")
    started_at = models.DateTimeField(default=timezone.now)
    sent_at = models.DateTimeField(default=timezone.now, help_text="When parts were last sent.")
    heartbeat_at = models.DateTimeField(
        null=True, help_text="When a worker was last at work on it."
    )
    resends = models.PositiveSmallIntegerField(default=0, help_text="Since a part last finished.")
    ended_at = models.DateTimeField(null=True)

    class Meta:
        verbose_name = "log analysis"
        verbose_name_plural = "log analyses"

    def __str__(self) -> str:
        return f"{self.options['site']}, {self.started_at:%Y-%m-%d %H:%M}"

    @property
    def folder(self) -> RunFolder:
        return RunFolder(runs_folder() / str(self.id), Options.from_json(self.options))


class Part(models.Model):
    """One task of one stage of a run."""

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


class Build(Job):
    """The job that brings a site's visits up to date. A site has one row, which is used again."""

    runner = "analytics.visits.tasks.run_build"

    site = models.OneToOneField(Site, models.CASCADE, primary_key=True, related_name="build")
    # The run that it waits for, and the `plan.BuildPlan` of that run.
    run_in_progress = models.OneToOneField(Run, models.SET_NULL, null=True, related_name="build")
    plan = models.JSONField(default=dict)

    def __str__(self) -> str:
        return str(self.site)

    @property
    def folder(self) -> Path:
        return settings.WORK_FOLDER / "daily" / str(self.site_id)

    def stop(self, row: QuerySet[Self], status: JobStatus, error: str = "") -> bool:
        # The files go first, because once the row is marked a new build may start to use them.
        if row.filter(self.stoppable).exists():
            self.discard_work()
        return super().stop(row, status, error)

    def discard_work(self) -> None:
        """Deletes its run and its work files. Published days stay."""
        for run in Run.objects.filter(build=self):
            # Marked first, so that no worker adds parts to it while it is being deleted.
            Run.objects.filter(pk=run.pk).update(status=Run.Status.FAILED)
            run.folder.remove()
            run.delete()
        shutil.rmtree(self.folder, ignore_errors=True)
