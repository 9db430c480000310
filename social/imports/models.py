"""A member's library import, and those of its rows that are not on a shelf yet."""

from typing import Self

from django.conf import settings
from django.contrib.humanize.templatetags.humanize import intcomma
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models import Member
from accounts.services import lock_members
from core.db import ExactCharField, atomic_write
from core.jobs import Job, JobStatus
from shop.catalogue.models import Book
from social.shelves.models import Audience, Status

MAX_BYTES = settings.MAX_LIBRARY_BYTES
MAX_ROWS = 20_000


class LibraryImport(Job):
    """A member's latest upload, or their latest rematch of the rows that are waiting.

    Its progress and total are in rows.
    """

    runner = "social.imports.services.run_import"

    member = models.ForeignKey(Member, models.CASCADE, related_name="library_imports")
    name = models.CharField(max_length=255, blank=True)  # Of the file. A rematch has none.
    began_at = models.DateTimeField(default=timezone.now)
    last_row_id = models.PositiveBigIntegerField(default=0)  # The next batch starts after it.

    shelved = models.PositiveIntegerField(default=0)
    unchanged = models.PositiveIntegerField(default=0)
    waiting = models.PositiveIntegerField(default=0)
    skipped = models.PositiveIntegerField(default=0)
    warnings = models.JSONField(default=list)  # The first few hundred, each as [line, text].
    warning_count = models.PositiveIntegerField(default=0)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.name

    @property
    def is_rematch(self) -> bool:
        return not self.name

    @property
    def progress_text(self) -> str:
        counts = {"done": intcomma(self.progress), "total": intcomma(self.total)}
        return _("%(done)s of %(total)s books") % counts

    @atomic_write
    def stop(self, row: models.QuerySet[Self], status: JobStatus, error: str = "") -> bool:
        """The books that were shelved stay. The rows that were not reached are deleted."""
        lock_members(Member(pk=self.member_id))  # Not loaded, since they may have been deleted.
        if is_stopped := super().stop(row, status, error):
            LibraryRow.objects.filter(member=self.member_id, state=RowState.QUEUED).delete()
        return is_stopped


class RowState(models.TextChoices):
    QUEUED = "queued"  # The import has not reached it yet.
    UNDECIDED = "undecided"  # The shop has similar books, and the member must choose.
    MISSING = "missing"  # The shop has no such book.
    DISCARDED = "discarded"  # Kept only until the next is discarded, so that it can be undone.
    CHOSEN = "chosen"  # Shelved, and kept so that the same file does not ask again.


WAITING = (RowState.UNDECIDED, RowState.MISSING)
# A shelved row keeps its review only if the book had another already.
SECOND_REVIEW = models.Q(state=RowState.CHOSEN) & ~models.Q(review="")


class LibraryRow(models.Model):
    """A row of an export that is not on a shelf yet. Only its member ever sees it."""

    member = models.ForeignKey(Member, models.CASCADE, related_name="library_rows")
    state = models.CharField(max_length=10, choices=RowState, default=RowState.QUEUED)
    line = models.PositiveIntegerField()
    title = models.CharField(max_length=500, blank=True)
    authors = models.JSONField(default=list)
    isbns = models.JSONField(default=list)
    # Two hashes. `key` finds this row in a later file, and `work` groups a book's editions.
    key = ExactCharField(max_length=64)
    work = ExactCharField(max_length=64)

    sku = ExactCharField(max_length=64, blank=True, default="")  # Only our own export has it.
    status = models.CharField(max_length=12, choices=Status, blank=True)
    is_liked = models.BooleanField(default=False)
    shelves = models.JSONField(default=list)
    rating = models.DecimalField(max_digits=3, decimal_places=2, null=True)
    finished_on = models.DateField(null=True)
    dated = models.DateField()  # The date that the entry and its review get.
    review = models.TextField(blank=True)
    has_spoilers = models.BooleanField(default=False)
    audience = models.CharField(max_length=10, choices=Audience)

    candidates = models.JSONField(default=list)  # Ids of books.
    rejected = models.JSONField(default=list)  # The candidates that the member turned down.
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
