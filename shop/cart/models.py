"""What members have saved for later."""

from django.conf import settings
from django.db import models

from shop.catalogue.models import Book, Format


class SavedLine(models.Model):
    """A line of a member's "saved for later", which unlike a cart does not expire."""

    member = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="saved_lines")
    book = models.ForeignKey(Book, models.CASCADE, related_name="+")
    format = models.CharField(max_length=10, choices=Format)
    quantity = models.PositiveIntegerField()

    class Meta:
        ordering = ["-pk"]
        constraints = [
            models.UniqueConstraint(fields=["member", "book", "format"], name="saved_once")
        ]

    def __str__(self) -> str:
        return f"{self.quantity} × {self.book}"
