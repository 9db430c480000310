"""What has been scanned so far. It is stored, so that a reload loses nothing."""

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from core.db import ExactCharField
from shop.catalogue.models import Edition
from shop.orders.models import Order


class Kind(models.TextChoices):
    SALE = "sale", _("Sell")
    DELIVERY = "delivery", _("Receive a delivery")
    COUNT = "count", _("Count the stock")


class Sheet(models.Model):
    """One sale, delivery or stocktake. It changes no stock until it is finished."""

    key = ExactCharField(max_length=32, unique=True)  # Random. Its page's URL has it.
    kind = models.CharField(max_length=8, choices=Kind)
    opened_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )
    opened_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)
    order = models.ForeignKey(Order, models.SET_NULL, null=True, related_name="+")
    discount_code = models.CharField(max_length=40, blank=True, default="", db_default="")
    cash_given = models.DecimalField(max_digits=20, decimal_places=2, null=True)
    # What finishing it did, for the page that follows.
    result = models.JSONField(default=dict)

    class Meta:
        default_permissions = ()  # It takes the permission to handle orders.

    def __str__(self) -> str:
        return f"{self.kind} {self.key}"

    def get_absolute_url(self) -> str:
        return reverse("admin:counter_sheet", args=[self.kind, self.key])


class SheetLine(models.Model):
    sheet = models.ForeignKey(Sheet, models.CASCADE, related_name="lines")
    edition = models.ForeignKey(Edition, models.CASCADE, related_name="+")
    quantity = models.PositiveIntegerField(default=0)
    scanned_at = models.DateTimeField(default=timezone.now)
    # For a stocktake: how many were to be on the shelves when it was counted, and the ledger's
    # last line then. Only the difference is applied, so later sales stand.
    expected = models.PositiveIntegerField(default=0)
    last_movement = models.BigIntegerField(default=0)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["sheet", "edition"], name="scanned_once")]

    def __str__(self) -> str:
        return f"{self.quantity} × {self.edition}"

    @property
    def difference(self) -> int:
        return self.quantity - self.expected
