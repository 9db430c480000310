"""The copies that the owner has ordered from publishers."""

from django.db import models
from django.utils import timezone

from shop.catalogue.models import Edition


class Reorder(models.Model):
    """One line of an order list. The stock ledger tells when it came."""

    number = models.PositiveIntegerField()  # Of its list.
    edition = models.ForeignKey(Edition, models.CASCADE, related_name="reorders")
    copies = models.PositiveIntegerField()
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(fields=["number", "edition"], name="once_in_an_order_list")
        ]

    def __str__(self) -> str:
        return f"{self.copies} × {self.edition}"
