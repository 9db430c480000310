"""Changed through `social.imports.services`, `working` and `reviewing`, and by `set_audience`."""

from django.conf import settings
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models import Member
from core.db import ExactCharField
from shop.catalogue.models import Book
from social.shelves.models import Audience, Status

MAX_BYTES = settings.MAX_LIBRARY_BYTES
MAX_ROWS = 20_000


class Stage(models.TextChoices):
    WORKING = "working", _("Being brought in")
    DONE = "done", _("Brought in")
    CANCELLED = "cancelled", _("Stopped")
    FAILED = "failed", _("Failed")


class LibraryImport(models.Model):
    """A member's latest upload, or their latest second look at the rows that were left."""

    member = models.ForeignKey(Member, models.CASCADE, related_name="library_imports")
    name = models.CharField(max_length=255, blank=True)  # Empty for a second look.
    stage = models.CharField(max_length=10, choices=Stage, default=Stage.WORKING, db_index=True)
    began_at = models.DateTimeField(default=timezone.now)
    total = models.PositiveIntegerField()
    shelved = models.PositiveIntegerField(default=0)
    unchanged = models.PositiveIntegerField(default=0)
    left = models.PositiveIntegerField(default=0)
    skipped = models.PositiveIntegerField(default=0)
    remarks = models.JSONField(default=list)  # Of [line, text], the first few hundred.
    remark_count = models.PositiveIntegerField(default=0)

    reached_row = models.PositiveBigIntegerField(default=0)
    heard_at = models.DateTimeField(null=True)
    fruitless_turns = models.PositiveSmallIntegerField(default=0)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.name

    @property
    def is_working(self) -> bool:
        return self.stage == Stage.WORKING

    @property
    def done(self) -> int:
        return self.shelved + self.unchanged + self.left


class RowState(models.TextChoices):
    QUEUED = "queued"
    DOUBTFUL = "doubtful"
    MISSING = "missing"
    CHOSEN = "chosen"  # Shelved, and kept so that the same file does not ask again.


WAITING = (RowState.DOUBTFUL, RowState.MISSING)
# A shelved row holds on to its review only if the book had another already.
SECOND_REVIEW = models.Q(state=RowState.CHOSEN) & ~models.Q(review="")


class LibraryRow(models.Model):
    """A row of an export that is not on a shelf yet. Only its member ever sees it."""

    member = models.ForeignKey(Member, models.CASCADE, related_name="library_rows")
    state = models.CharField(max_length=10, choices=RowState, default=RowState.QUEUED)
    line = models.PositiveIntegerField()
    title = models.CharField(max_length=500, blank=True)
    authors = models.JSONField(default=list)
    isbns = models.JSONField(default=list)
    # Digests: of the three above, and of what other editions' rows share with this one.
    key = ExactCharField(max_length=64)
    work = ExactCharField(max_length=64)

    sku = ExactCharField(max_length=64, blank=True, default="")  # Only our own export has it.
    status = models.CharField(max_length=12, choices=Status, blank=True)
    is_liked = models.BooleanField(default=False)
    shelves = models.JSONField(default=list)
    rating = models.DecimalField(max_digits=3, decimal_places=2, null=True)
    finished_on = models.DateField(null=True)
    dated = models.DateField()
    review = models.TextField(blank=True)
    has_spoilers = models.BooleanField(default=False)
    audience = models.CharField(max_length=10, choices=Audience)

    candidates = models.JSONField(default=list)  # Ids of books.
    rejected = models.JSONField(default=list)
    chosen = models.ForeignKey(Book, models.SET_NULL, null=True, related_name="+")

    class Meta:
        default_permissions = ()
        indexes = [
            models.Index(fields=["member", "state"], name="library_rows_by_state"),
            models.Index(fields=["member", "key"], name="library_rows_by_key"),
            models.Index(fields=["state", "work", "member", "status"], name="wanted_titles"),
        ]

    def __str__(self) -> str:
        return f"{self.line}"  # Not the title: the admin lists a member's rows to delete them.

    @property
    def label(self) -> str:
        return self.title or f"ISBN {self.isbns[0]}"

    @property
    def byline(self) -> str:
        return ", ".join(self.authors[:3])


class WantedTitle(LibraryRow):
    """Gives the owner's counts a page and a permission in the admin."""

    class Meta:
        proxy = True
        default_permissions = ("view",)
        verbose_name = _("wanted title")
        verbose_name_plural = _("wanted titles")
