"""An uploaded catalogue file, and the report on its rows."""

import secrets
from datetime import timedelta

from django.conf import settings
from django.contrib.humanize.templatetags.humanize import intcomma
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from core.jobs import Job, JobStatus
from core.uploads import clear_kept_uploads, delete_older
from shop.catalogue.models import private_files

FOLDER = "imports"
# A preview also expires after this long, since the catalogue changes meanwhile.
FILE_LIFETIME = timedelta(days=1)
RECORD_LIFETIME = timedelta(days=30)

PREVIEWED = Q(status=JobStatus.DONE, is_confirmed=False)
OPEN = Q(status=JobStatus.WORKING) | PREVIEWED


class StockMode(models.TextChoices):
    """What a file's quantities mean."""

    AUTO = "", _("The stock, unless a figure is an old one")
    SET = "set", _("A count: each figure replaces the stock")
    ADD = "add", _("A delivery: each figure is added")
    KEEP = "keep", _("Nothing: leave the stock as it is")


def stored_name(job: "BookImport", name: str) -> str:
    return f"{FOLDER}/{secrets.token_hex(16)}"


class BookImport(Job):
    """An uploaded file. It runs twice: as a dry run for the preview, and again once confirmed.

    Its progress is the last line that was handled. Progress and counts are of the latest run.
    """

    runner = "shop.imports.services.run_import"
    stoppable = OPEN
    crash_message = _("The worker stopped each time it read this file. Split it into parts.")

    name = models.CharField(_("file"), max_length=255)
    file = models.FileField(storage=private_files, upload_to=stored_name)
    encoding = models.CharField(_("encoding"), max_length=30, blank=True)
    sheet = models.CharField(_("sheet"), max_length=255, blank=True)
    stock_mode = models.CharField(max_length=4, choices=StockMode, blank=True, default="")
    uploaded_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+", verbose_name=_("by")
    )
    uploaded_at = models.DateTimeField(_("uploaded"), default=timezone.now)
    is_confirmed = models.BooleanField(default=False)
    preview = models.JSONField(default=dict)

    added = models.PositiveIntegerField(_("added"), default=0)
    updated = models.PositiveIntegerField(_("changed"), default=0)
    unchanged = models.PositiveIntegerField(_("unchanged"), default=0)
    skipped = models.PositiveIntegerField(_("skipped"), default=0)

    class Meta:
        verbose_name = _("import")
        verbose_name_plural = _("imports")
        default_permissions = ()  # Importing takes the permissions to add and to change books.

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("admin:shop_bookimport_change", args=[self.pk])

    @property
    def is_previewed(self) -> bool:
        return self.status == JobStatus.DONE and not self.is_confirmed

    @property
    def status_text(self) -> StrOrPromise:
        if self.is_working:
            return _("Being imported") if self.is_confirmed else _("Being checked")
        if self.status == JobStatus.DONE:
            return _("Imported") if self.is_confirmed else _("Waiting to be confirmed")
        return self.get_status_display()

    @property
    def progress_text(self) -> StrOrPromise:
        if self.progress:
            lines = {"line": intcomma(self.progress), "lines": intcomma(self.total)}
            return _("Line %(line)s of %(lines)s") % lines
        return _("Opening the file") if self.heartbeat_at else super().progress_text

    @classmethod
    def clean_up(cls) -> None:
        now = timezone.now()
        expired = cls.objects.filter(PREVIEWED, heartbeat_at__lt=now - FILE_LIFETIME)
        expired.update(status=JobStatus.CANCELLED)
        cls.objects.filter(uploaded_at__lt=now - RECORD_LIFETIME).exclude(OPEN).delete()
        # This goes by the folder, so that a file whose row never committed is deleted too.
        in_use = set(cls.objects.filter(OPEN).values_list("file", flat=True))
        delete_older(FOLDER, now - FILE_LIFETIME, in_use)
        clear_kept_uploads()


class Outcome(models.TextChoices):
    SKIPPED = "skipped", _("Row skipped")
    CELL_LEFT_OUT = "cell", _("Cell left out")
    TO_CHECK = "check", _("To check")
    CHANGED = "changed", _("Changes")


class ImportRemark(models.Model):
    """One line of an import's report."""

    job = models.ForeignKey(BookImport, models.CASCADE, related_name="remarks")
    line = models.PositiveIntegerField()
    outcome = models.CharField(max_length=10, choices=Outcome)
    text = models.TextField()

    class Meta:
        default_permissions = ()
        indexes = [models.Index(fields=["job", "outcome", "line"])]

    def __str__(self) -> str:
        return f"{self.line}: {self.text}"
