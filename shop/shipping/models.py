"""Shipping rates, and zones that share them."""

from decimal import Decimal

from django.db import models
from django.utils.translation import gettext_lazy as _

from shop.storefront.fields import postcodes_field, price_field, region_field
from shop.storefront.money import round_money
from shop.storefront.places import EVERYWHERE_ELSE, Place, describe_place


class ShippingZone(models.Model):
    """Several countries, or a part of one."""

    name = models.CharField(_("name"), max_length=80, unique=True)
    countries = models.JSONField(_("countries"), default=list)
    region = region_field()
    postcodes = postcodes_field()

    class Meta:
        verbose_name = _("shipping zone")
        verbose_name_plural = _("shipping zones")

    def __str__(self) -> str:
        return self.name


class ShippingRate(models.Model):
    """One service to a country or a zone, up to a weight. The shop ships where there is one."""

    country = models.CharField(_("country"), max_length=2, blank=True)
    zone = models.ForeignKey(
        ShippingZone,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="rates",
        verbose_name=_("or a zone"),
    )
    service = models.CharField(
        _("service"),
        max_length=80,
        blank=True,
        default="",
        db_default="",
        help_text=_("Such as Standard or Express. Buyers choose among those for their address."),
    )
    max_weight = models.PositiveIntegerField(
        _("up to, in grams"),
        null=True,
        blank=True,
        help_text=_("For prices by weight, add a rate for each step, with the same service."),
    )
    first_book = price_field(_("for the first book"))
    each_further_book = price_field(_("for each further book"), default=0)
    free_from = price_field(
        _("free from"),
        null=True,
        blank=True,
        help_text=_("It is free when what is shipped costs this much or more, before discounts."),
    )

    class Meta:
        verbose_name = _("shipping rate")
        verbose_name_plural = _("shipping rates")

    def __str__(self) -> str:
        place = str(self.zone) if self.zone else describe_place(self.country)
        weight = "" if self.max_weight is None else _("up to %s g") % f"{self.max_weight:,}"
        return ", ".join(filter(None, [place, self.service, weight]))

    @property
    def countries(self) -> list[str]:
        return self.zone.countries if self.zone else [self.country]

    def closeness(self, place: Place) -> tuple[object, ...] | None:
        """Part of a country comes first, then a country, the smallest zone, and everywhere else."""
        if self.country == EVERYWHERE_ELSE:
            return ((-1, False),)
        zone = self.zone or ShippingZone()
        within = place.country in self.countries and place.closeness(zone.region, zone.postcodes)
        return (within, -len(self.countries)) if within else None

    def price(self, copies: int, worth: Decimal, currency: str) -> Decimal:
        if self.free_from is not None and worth >= self.free_from:
            return Decimal(0)
        return round_money(self.first_book + (copies - 1) * self.each_further_book, currency)
