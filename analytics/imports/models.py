"""An import of log files, and the reasons for which it leaves lines out."""

import shutil
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Self

from django.conf import settings
from django.contrib.humanize.templatetags.humanize import intcomma
from django.db import models
from django.db.models import Q, QuerySet
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from analytics.sessionizer.report import humanize
from analytics.visits.models import Site
from core.db import ExactCharField
from core.jobs import Job, JobStatus

MAX_HOST_LENGTH = 253
RECORD_LIFETIME = timedelta(days=365)
# A folder is made before its row, so it has none for as long as an upload takes to store.
ORPHAN_SECONDS = 3600

# Reasons to leave a line out, besides the sessionizer's.
FUTURE = "future"
EXPIRED = "expired_day"
_REASONS = {
    FUTURE: _("Dated more than a day from now"),
    EXPIRED: _("New to a day of which only the totals are left"),
}


def reason_text(reason: str) -> str:
    return str(_REASONS.get(reason) or humanize.reason(reason))


def reason_counts(counts: Mapping[str, int]) -> list[tuple[str, int]]:
    return [(reason_text(reason), count) for reason, count in Counter(counts).most_common()]


def imports_folder() -> Path:
    return settings.ANALYTICS_FOLDER / "imports"


class LogImport(Job):
    """Log files to add to a site, all or nothing. Its progress is a percentage."""

    runner = "analytics.imports.services.run_import"
    stoppable = Q(status=JobStatus.WORKING, is_saving=False)

    files = models.JSONField(_("files"))  # The name that a person knows each path by.
    folder_name = models.CharField(max_length=32, unique=True)
    host = ExactCharField(
        _("site"), max_length=MAX_HOST_LENGTH, blank=True
    )  # Blank until it is found.
    log_format = models.TextField(_("log format"), blank=True)
    trusted_proxies = models.JSONField(_("trusted proxies"), default=list)
    keep_query = models.JSONField(_("query parameters to keep"), default=list)
    exclude = models.JSONField(_("paths to leave out"), default=list)
    # A job with this reads no files, and takes out the lines that the other added.
    undoes = models.ForeignKey("self", models.CASCADE, null=True, related_name="undoings")
    began_at = models.DateTimeField(_("begun"), default=timezone.now)

    # Its staged files are complete. It can no longer be cancelled or fail, and whoever next locks
    # the site moves them in.
    is_saving = models.BooleanField(default=False)
    notices = models.JSONField(default=list)

    lines = models.PositiveIntegerField(_("lines"), default=0)
    new = models.PositiveIntegerField(_("new"), default=0)
    seen = models.PositiveIntegerField(_("already seen"), default=0)
    # Those of earlier imports, which this one undid or read again with other settings.
    removed = models.PositiveIntegerField(_("taken out"), default=0)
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
        return _("Undoing %s") % self.undoes if self.undoes else ", ".join(self.files.values())

    @property
    def settings(self) -> list[object]:
        lists = self.trusted_proxies, self.keep_query, self.exclude
        return [self.log_format, *map(sorted, lists)]

    @property
    def is_undone(self) -> bool:
        return self.undoings.filter(status__in=[JobStatus.WORKING, JobStatus.DONE]).exists()

    @property
    def can_be_undone(self) -> bool:
        """Not if it replaced lines of earlier imports, which would be lost with its own."""
        return self.is_done and self.new > 0 and not self.removed and not self.is_undone

    def get_absolute_url(self) -> str:
        return reverse("analytics:import", args=[self.pk])

    def imported_site(self) -> Site | None:
        """None until the import is done, and if the site has never had a page view."""
        return Site.objects.filter(host=self.host).first() if self.is_done else None

    @property
    def folder(self) -> Path:
        return imports_folder() / self.folder_name

    @property
    def staged_folder(self) -> Path:
        """The files to move into the site's folder of logs, laid out as they will be there."""
        return self.folder / "work" / "staged"

    @property
    def is_done(self) -> bool:
        return self.status == JobStatus.DONE

    @property
    def status_text(self) -> StrOrPromise:
        if self.is_working:
            return _("Being saved") if self.is_saving else _("Being read")
        if self.is_done and self.is_undone:
            return _("Undone")
        return _("Imported") if self.is_done and not self.undoes_id else self.get_status_display()

    @property
    def progress_text(self) -> StrOrPromise:
        if self.lines:
            return _("Reading: %(lines)s lines so far") % {"lines": intcomma(self.lines)}
        return _("Opening the files") if self.heartbeat_at else super().progress_text

    @property
    def filtered_lines(self) -> int:
        return int(sum(self.filtered.values()))

    @property
    def rejected_lines(self) -> int:
        return int(sum(self.rejected.values()))

    def stop(self, row: QuerySet[Self], status: JobStatus, error: str = "") -> bool:
        if is_stopped := super().stop(row, status, error):
            self.delete_files()
        return is_stopped

    def delete_files(self) -> None:
        """Deletes the upload and the work files. Logs that were read in place stay."""
        shutil.rmtree(self.folder, ignore_errors=True)

    @classmethod
    def clean_up(cls) -> None:
        working = cls.objects.filter(status=JobStatus.WORKING)
        in_use = set(working.values_list("folder_name", flat=True))
        oldest = time.time() - ORPHAN_SECONDS
        for folder in imports_folder().glob("*"):
            with suppress(FileNotFoundError):
                if folder.name not in in_use and folder.stat().st_mtime < oldest:
                    shutil.rmtree(folder, ignore_errors=True)
        ended = cls.objects.exclude(status=JobStatus.WORKING)
        ended.filter(began_at__lt=timezone.now() - RECORD_LIFETIME).delete()
