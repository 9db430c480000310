from pathlib import Path

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from analytics.visits.models import Site
from core.db import ExactCharField


class Stage(models.TextChoices):
    READING = "reading", _("Being read")
    # Past cancelling: its files are ready, and whoever next locks the site moves them in.
    SAVING = "saving", _("Being saved")
    DONE = "done", _("Imported")
    CANCELLED = "cancelled", _("Cancelled")
    FAILED = "failed", _("Failed")


OPEN = (Stage.READING, Stage.SAVING)


def imports_folder() -> Path:
    return settings.ANALYTICS_FOLDER / "imports"


class LogImport(models.Model):
    """Some log files, and how far they have got. Changed only by `jobs` and `working`."""

    files = models.JSONField(_("files"))  # The name that a person knows each path by.
    folder_name = models.CharField(max_length=32, unique=True)
    host = ExactCharField(_("site"), max_length=253, blank=True)  # Blank until it is found.
    log_format = models.TextField(_("log format"), blank=True)
    trusted_proxies = models.JSONField(_("trusted proxies"), default=list)
    keep_query = models.JSONField(_("query parameters to keep"), default=list)
    exclude = models.JSONField(_("paths to leave out"), default=list)
    began_at = models.DateTimeField(_("begun"), default=timezone.now)

    stage = models.CharField(_("status"), max_length=10, choices=Stage, default=Stage.READING)
    attempts = models.PositiveSmallIntegerField(default=0)
    percent = models.PositiveSmallIntegerField(default=0)
    failure = models.TextField(blank=True)
    notices = models.JSONField(default=list)

    lines = models.PositiveIntegerField(_("lines"), default=0)
    new = models.PositiveIntegerField(_("new"), default=0)
    seen = models.PositiveIntegerField(_("already seen"), default=0)
    filtered = models.JSONField(default=dict)  # Counts by reason.
    rejected = models.JSONField(default=dict)
    first_rejected = models.JSONField(default=list)  # File, line and reason. The text is personal.
    first_day = models.DateField(null=True)
    last_day = models.DateField(null=True)

    class Meta:
        verbose_name = _("import of logs")
        verbose_name_plural = _("imports of logs")
        default_permissions = ("add",)

    def __str__(self) -> str:
        return ", ".join(self.files.values())

    def get_absolute_url(self) -> str:
        return reverse("analytics:import", args=[self.pk])

    def imported_site(self) -> Site | None:
        """None until the import is done, and if the site has never had a page view."""
        return Site.objects.filter(host=self.host).first() if self.stage == Stage.DONE else None

    @property
    def folder(self) -> Path:
        return imports_folder() / self.folder_name

    @property
    def is_open(self) -> bool:
        return self.stage in OPEN

    @property
    def filtered_lines(self) -> int:
        return int(sum(self.filtered.values()))

    @property
    def rejected_lines(self) -> int:
        return int(sum(self.rejected.values()))
