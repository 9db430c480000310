"""The record of a merge, from which it can be undone."""

from typing import Any

from django.conf import settings
from django.db import models
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from core.batches import batched
from core.db import ExactCharField
from shop.catalogue.models import Book, Edition


class Merge(models.Model):
    """`book` was merged into its `merged_into`. The row is deleted when that is undone."""

    book = models.OneToOneField(Book, models.CASCADE, related_name="merge")
    # The ids of the rows that went to the other book, by "app.Model.field".
    moved = models.JSONField(default=dict)
    # Whatever else each feature needs to undo its part. It holds nothing that a member wrote.
    notes = models.JSONField(default=dict)
    by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name = _("merge")
        verbose_name_plural = _("duplicates")
        default_permissions = ()  # It takes those of books.

    def __str__(self) -> str:
        return str(self.book)

    def editions(self) -> QuerySet[Edition]:
        """Those that it brought and that are still there."""
        brought = Q(pk__in=self.moved.get("shop.Edition.book", [])) | Q(sku=self.book.sku)
        return Edition.objects.filter(brought, book=self.book.merged_into_id)

    def move(self, rows: QuerySet[Any], to: Book, field: str = "book") -> None:
        """Gives the rows to the other book, and notes them so that a split takes them back."""
        ids = list(rows.values_list("pk", flat=True))
        for batch in batched(ids, 900):
            rows.model._base_manager.filter(pk__in=batch).update(**{field: to})
        if ids:
            self.moved.setdefault(f"{rows.model._meta.label}.{field}", []).extend(ids)


class NotDuplicates(models.Model):
    """Books that look like one work, but that the owner says are not."""

    ids_digest = ExactCharField(max_length=64, unique=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.ids_digest
