"""Tax rates. The most specific row that covers a place applies there, and no row means no tax."""

from decimal import Decimal

from django.db import models
from django.utils.translation import gettext_lazy as _

from shop.catalogue.models import Edition, EditionFormat
from shop.storefront.fields import percent_field, postcodes_field, region_field
from shop.storefront.places import describe_place

_IF_IT_DIFFERS = {"null": True, "blank": True, "help_text": _("If it differs.")}


class TaxRate(models.Model):
    country = models.CharField(_("country"), max_length=2)
    region = region_field()
    postcodes = postcodes_field()
    percent = percent_field(_("on printed books, %"))
    ebook_percent = percent_field(_("on e-books, %"), **_IF_IT_DIFFERS)
    other_percent = percent_field(_("on other goods, %"), **_IF_IT_DIFFERS)
    shipping_percent = percent_field(_("on shipping, %"), **_IF_IT_DIFFERS)
    is_reviewed = models.BooleanField(
        _("I have checked where this applies"),
        default=False,
        db_default=False,
        help_text=_("Only for a row that covers a whole country in which tax differs by region."),
    )

    PERCENTS = ("percent", "ebook_percent", "other_percent", "shipping_percent")

    class Meta:
        verbose_name = _("tax rate")
        verbose_name_plural = _("tax rates")
        constraints = [
            models.UniqueConstraint(
                fields=["country", "region", "postcodes"], name="one_tax_rate_per_place"
            )
        ]

    def __str__(self) -> str:
        return describe_place(self.country, self.region, self.postcodes)

    def effective(self, field: str) -> Decimal:
        own: Decimal | None = getattr(self, field)
        return self.percent if own is None else own

    def percent_on(self, edition: Edition) -> Decimal:
        fields = {EditionFormat.EBOOK: "ebook_percent", EditionFormat.OTHER: "other_percent"}
        return self.effective(fields.get(EditionFormat(edition.format), "percent"))
