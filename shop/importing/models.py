import secrets

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from shop.catalogue.models import private_files

FOLDER = "imports"


class Stage(models.TextChoices):
    CHECKING = "checking", _("Being checked")
    PREVIEWED = "previewed", _("Waiting to be confirmed")
    IMPORTING = "importing", _("Being imported")
    DONE = "done", _("Imported")
    CANCELLED = "cancelled", _("Cancelled")
    FAILED = "failed", _("Failed")


WORKING = (Stage.CHECKING, Stage.IMPORTING)
OPEN = (*WORKING, Stage.PREVIEWED)


def stored_name(job: "BookImport", name: str) -> str:
    return f"{FOLDER}/{secrets.token_hex(16)}"


class BookImport(models.Model):
    """An uploaded file, and how far it has got. Changed only through `shop.importing.jobs`."""

    name = models.CharField(_("file"), max_length=255)
    file = models.FileField(storage=private_files, upload_to=stored_name)
    encoding = models.CharField(_("encoding"), max_length=30, blank=True)
    sheet = models.CharField(_("sheet"), max_length=255, blank=True)
    uploaded_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+", verbose_name=_("by")
    )
    uploaded_at = models.DateTimeField(_("uploaded"), default=timezone.now)
    stage = models.CharField(_("status"), max_length=10, choices=Stage, default=Stage.CHECKING)
    is_confirmed = models.BooleanField(default=False)
    failure = models.TextField(blank=True)
    preview = models.JSONField(default=dict)

    # These are of the check until the import is confirmed, and then of the import.
    lines = models.PositiveIntegerField(default=0)
    reached_line = models.PositiveIntegerField(default=0)
    added = models.PositiveIntegerField(_("added"), default=0)
    updated = models.PositiveIntegerField(_("changed"), default=0)
    unchanged = models.PositiveIntegerField(_("unchanged"), default=0)
    skipped = models.PositiveIntegerField(_("skipped"), default=0)

    # Only the worker that holds the latest turn may write.
    turn = models.PositiveIntegerField(default=0)
    heard_at = models.DateTimeField(null=True)
    fruitless_turns = models.PositiveSmallIntegerField(default=0)

    class Meta:
        verbose_name = _("import")
        verbose_name_plural = _("imports")
        default_permissions = ()  # It takes those to add and to change books.

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("admin:shop_bookimport_change", args=[self.pk])

    @property
    def is_working(self) -> bool:
        return self.stage in WORKING

    @property
    def is_open(self) -> bool:
        return self.stage in OPEN


class Outcome(models.TextChoices):
    SKIPPED = "skipped", _("Row skipped")
    CELL_LEFT_OUT = "cell", _("Cell left out")
    TO_CHECK = "check", _("To check")
    CHANGED = "changed", _("Changes")


class ImportRemark(models.Model):
    job = models.ForeignKey(BookImport, models.CASCADE, related_name="remarks")
    line = models.PositiveIntegerField()
    outcome = models.CharField(max_length=10, choices=Outcome)
    text = models.TextField()

    class Meta:
        default_permissions = ()
        indexes = [models.Index(fields=["job", "outcome", "line"])]

    def __str__(self) -> str:
        return f"{self.line}: {self.text}"
