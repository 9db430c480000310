from decimal import Decimal

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from core.fields import ExactCharField
from shop.catalogue.models import Book


class Status(models.TextChoices):
    PLACED = "placed", _("Being prepared")
    READY = "ready", _("Ready to collect")
    COLLECTED = "collected", _("Collected")
    CANCELLED = "cancelled", _("Cancelled")


class Delivery(models.TextChoices):
    PICKUP = "pickup", _("Pick up at the shop")


class Payment(models.TextChoices):
    IN_PERSON = "in-person", _("Pay when you collect")


class Order(models.Model):
    number = models.BigAutoField(_("number"), primary_key=True)
    # A shop must keep its sales records, also of a member who has gone.
    member = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="orders"
    )
    key_digest = ExactCharField(max_length=64, editable=False)
    checkout_id = models.CharField(max_length=32, editable=False)
    status = models.CharField(
        _("status"), max_length=20, choices=Status, default=Status.PLACED, db_index=True
    )
    delivery = models.CharField(_("delivery"), max_length=20, choices=Delivery)
    payment = models.CharField(_("payment"), max_length=20, choices=Payment)
    total = models.DecimalField(_("total"), max_digits=18, decimal_places=2)
    currency = models.CharField(_("currency"), max_length=3)
    placed_at = models.DateTimeField(_("placed"), auto_now_add=True)

    class Meta:
        verbose_name = _("order")
        verbose_name_plural = _("orders")
        ordering = ["-number"]
        constraints = [
            models.UniqueConstraint(fields=["member", "key_digest"], name="one_order_per_key")
        ]

    def __str__(self) -> str:
        return _("Order %(number)s") % {"number": self.number}

    def get_absolute_url(self) -> str:
        return reverse("shop:order", args=[self.number])


class OrderLine(models.Model):
    """Holds its own copy of what was sold, since the book may change or be deleted."""

    order = models.ForeignKey(Order, models.CASCADE, related_name="lines")
    book = models.ForeignKey(Book, models.SET_NULL, null=True, related_name="order_lines")
    sku = ExactCharField(_("SKU"), max_length=64)
    title = models.CharField(_("title"), max_length=500)
    price = models.DecimalField(_("price"), max_digits=12, decimal_places=2)
    quantity = models.PositiveIntegerField(_("quantity"))

    class Meta:
        verbose_name = _("line")
        verbose_name_plural = _("lines")
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"{self.quantity} × {self.title}"

    @property
    def total(self) -> Decimal:
        return self.price * self.quantity
