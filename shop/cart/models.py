"""What members have saved for later."""

from django.conf import settings
from django.db import models

from shop.catalogue.models import Edition


class SavedLine(models.Model):
    """A line of a member's "saved for later", which unlike a cart does not expire."""

    member = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="saved_lines")
    edition = models.ForeignKey(Edition, models.CASCADE, related_name="+")
    quantity = models.PositiveIntegerField()

    class Meta:
        ordering = ["-pk"]
        constraints = [models.UniqueConstraint(fields=["member", "edition"], name="saved_once")]

    def __str__(self) -> str:
        return f"{self.quantity} × {self.edition}"
