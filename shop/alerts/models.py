"""A member's wish to hear when an edition is in stock."""

from django.conf import settings
from django.db import models
from django.utils import timezone

from shop.catalogue.models import Edition


class StockAlert(models.Model):
    """It is deleted when its notice is sent, so that is sent once."""

    member = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, related_name="stock_alerts"
    )
    edition = models.ForeignKey(Edition, models.CASCADE, related_name="alerts")
    since = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["member", "edition"], name="one_alert_each")]

    def __str__(self) -> str:
        return f"{self.member}: {self.edition}"

    @classmethod
    def due(cls) -> models.QuerySet["StockAlert"]:
        for_sale = cls.objects.filter(edition__book__is_listed=True, edition__price__isnull=False)
        return for_sale.filter(edition__stock__gt=0).order_by("pk")
