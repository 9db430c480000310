"""An import of a catalogue file: its report, what undoes it, and the covers that it names."""

import secrets
from datetime import timedelta

from django.conf import settings
from django.contrib.humanize.templatetags.humanize import intcomma
from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from core.db import ExactCharField
from core.jobs import Job, JobStatus
from core.uploads import clear_kept_uploads, delete_older
from shop.catalogue.models import Edition, Reason, private_files

FOLDER = "imports"
# A preview also expires after this long, since the catalogue changes meanwhile.
FILE_LIFETIME = timedelta(days=1)
RECORD_LIFETIME = timedelta(days=30)
MAX_URL = 2000

PREVIEWED = Q(status=JobStatus.DONE, is_confirmed=False)
OPEN = Q(status=JobStatus.WORKING) | PREVIEWED


class StockMode(models.TextChoices):
    """What a file's quantities mean."""

    AUTO = "", _("A count, except any figure that an earlier file gave too")
    SET = "set", _("A count: each figure replaces the stock")
    ADD = "add", _("A delivery: each figure is added")
    KEEP = "keep", _("Nothing: leave the stock as it is")


def stored_name(job: "BookImport", name: str) -> str:
    return f"{FOLDER}/{secrets.token_hex(16)}"


class BookImport(Job):
    """An uploaded file. It runs twice: as a dry run for the preview, and again once confirmed.

    Its progress is the last line that was handled. Progress and counts are of the latest run.
    A third run undoes it. The command makes one without a file, and runs it in its own process.
    """

    runner = "shop.imports.services.run_import"
    stoppable = OPEN
    crash_message = _("The worker stopped each time it read this file. Split it into parts.")

    name = models.CharField(_("file"), max_length=255)
    file = models.FileField(storage=private_files, upload_to=stored_name)
    encoding = models.CharField(_("encoding"), max_length=30, blank=True)
    sheet = models.CharField(_("sheet"), max_length=255, blank=True)
    stock_mode = models.CharField(max_length=4, choices=StockMode, blank=True, default="")
    # Pairs of a heading and the field that the owner chose for it. A later pair overrules.
    columns = models.JSONField(null=True)
    fetches_covers = models.BooleanField(default=False)
    uploaded_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+", verbose_name=_("by")
    )
    uploaded_at = models.DateTimeField(_("uploaded"), default=timezone.now)
    is_confirmed = models.BooleanField(default=False)
    is_undone = models.BooleanField(default=False)  # From when the owner asks for that.
    undone_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )
    preview = models.JSONField(default=dict)

    added = models.PositiveIntegerField(_("added"), default=0)
    updated = models.PositiveIntegerField(_("changed"), default=0)
    unchanged = models.PositiveIntegerField(_("unchanged"), default=0)
    skipped = models.PositiveIntegerField(_("skipped"), default=0)
    unlisted = models.PositiveIntegerField(default=0)  # Of those added.
    cover_count = models.PositiveIntegerField(default=0)  # Of those that its rows name and lack.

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
    def reason(self) -> Reason:
        """For the stock ledger."""
        return Reason.DELIVERY if self.stock_mode == StockMode.ADD else Reason.IMPORT

    @property
    def can_be_undone(self) -> bool:
        return not self.is_working and self.steps.exists()

    def later_imports(self) -> "models.QuerySet[BookImport]":
        """Those that have saved something since, and are not undone."""
        steps = ImportStep.objects.filter(pk__gt=self.steps.order_by("pk").values("pk")[:1])
        return BookImport.objects.filter(pk__in=steps.values("job")).exclude(pk=self.pk)

    @property
    def status_text(self) -> StrOrPromise:
        if self.is_undone:
            texts = {JobStatus.WORKING: _("Being undone"), JobStatus.DONE: _("Undone")}
            return texts.get(JobStatus(self.status), _("Partly undone"))
        if self.is_working:
            return _("Being imported") if self.is_confirmed else _("Being checked")
        if self.is_previewed and self.preview.get("question"):
            return _("Waiting for your answer")
        if self.status == JobStatus.DONE:
            return _("Imported") if self.is_confirmed else _("Waiting to be confirmed")
        return self.get_status_display()

    @property
    def line_word(self) -> StrOrPromise:
        return _("Record") if self.preview.get("is_feed") else _("Line")

    @property
    def progress_text(self) -> StrOrPromise:
        if self.is_undone:
            return super().progress_text
        if self.progress:
            lines = {"line": intcomma(self.progress), "lines": intcomma(self.total)}
            return f"{self.line_word} " + _("%(line)s of %(lines)s") % lines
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
    NOT_UNDONE = "kept", _("Not undone")


class ImportRemark(models.Model):
    """One line of an import's report."""

    job = models.ForeignKey(BookImport, models.CASCADE, related_name="remarks")
    line = models.PositiveIntegerField()
    outcome = models.CharField(max_length=10, choices=Outcome)
    text = models.TextField()
    title = models.CharField(max_length=100, default="")  # Its row's, if that has one.
    # Remarks that say the same of different rows share a kind. The lowest rank matters most.
    kind = models.CharField(max_length=200, default="")
    rank = models.PositiveSmallIntegerField(default=0)
    changes = models.JSONField(null=True)  # For each field: its name, old value and new value.

    class Meta:
        default_permissions = ()
        ordering = ["line", "pk"]
        indexes = [models.Index(fields=["job", "outcome", "line"])]

    def __str__(self) -> str:
        changes = [f"{name} {old or '–'} → {new or '–'}" for name, old, new in self.changes or ()]
        return f"{self.text}: {'; '.join(changes)}" if changes else self.text


class ImportStep(models.Model):
    """What one batch of an import changed. Only `undo.py` reads and writes it."""

    job = models.ForeignKey(BookImport, models.CASCADE, related_name="steps")
    saved_at = models.DateTimeField(default=timezone.now)
    changes = models.JSONField(encoder=DjangoJSONEncoder)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.job_id}: {self.saved_at}"


class ColumnChoice(models.Model):
    """The `BookImport.columns` of the last file that was imported with these headings."""

    header_digest = ExactCharField(max_length=64, unique=True)
    columns = models.JSONField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.header_digest


class CoverLink(models.Model):
    """A picture that a row named by its URL. It waits while it has neither picture nor error."""

    job = models.ForeignKey(BookImport, models.CASCADE, related_name="covers")
    edition = models.ForeignKey(Edition, models.CASCADE, related_name="+")
    url = models.CharField(max_length=MAX_URL)
    picture = models.CharField(max_length=100, default="")
    error = models.CharField(max_length=200, default="")

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.url


class CoverFetch(Job):
    """Downloads an import's covers. It is made when the owner agrees."""

    runner = "shop.imports.covers.fetch_covers"

    book_import = models.OneToOneField(BookImport, models.CASCADE, related_name="cover_fetch")

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return str(self.book_import)
