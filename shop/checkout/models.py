"""Shipping and tax rates, by country."""

from decimal import Decimal
from typing import Any, Self

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from shop.storefront.countries import country_name

EVERYWHERE_ELSE = "*"


class CountryRate(models.Model):
    country = models.CharField(_("country"), max_length=2, unique=True)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        if self.country == EVERYWHERE_ELSE:
            return str(_("Everywhere else"))
        return country_name(self.country)

    @classmethod
    def of(cls, country: str) -> Self | None:
        rates = cls._default_manager.in_bulk([country, EVERYWHERE_ELSE], field_name="country")
        return rates.get(country) or rates.get(EVERYWHERE_ELSE)


def _price(label: Any, **options: Any) -> "models.DecimalField[Any, Any]":
    validators = [MinValueValidator(Decimal(0))]
    return models.DecimalField(
        label, max_digits=12, decimal_places=2, validators=validators, **options
    )


def _percent(label: Any, **options: Any) -> "models.DecimalField[Any, Any]":
    validators = [MinValueValidator(Decimal(0)), MaxValueValidator(Decimal(100))]
    return models.DecimalField(
        label, max_digits=6, decimal_places=3, validators=validators, **options
    )


class ShippingRate(CountryRate):
    """The shop ships to the countries that have one."""

    first_book = _price(_("for the first book"))
    each_further_book = _price(_("for each further book"), default=0)
    free_from = _price(
        _("free from"),
        null=True,
        blank=True,
        help_text=_("Shipping is free when the printed books cost this much or more."),
    )

    class Meta:
        verbose_name = _("shipping rate")
        verbose_name_plural = _("shipping rates")


class TaxRate(CountryRate):
    percent = _percent(_("on printed books and shipping, %"))
    ebook_percent = _percent(
        _("on e-books, %"), null=True, blank=True, help_text=_("If it differs.")
    )

    class Meta:
        verbose_name = _("tax rate")
        verbose_name_plural = _("tax rates")
