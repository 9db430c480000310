"""The rate that applies at a place, and the rates that the owner should look at again."""

from decimal import Decimal
from typing import NamedTuple

from django.db.models import Q, QuerySet

from shop.storefront.models import Storefront
from shop.storefront.places import EVERYWHERE_ELSE, RANGE, Place, regions_of
from shop.tax.models import TaxRate

# Tax goes by state or province, or some parts, such as the Canaries, are outside the VAT area.
TAXED_BY_REGION = ["US", "CA", "ES", "BR"]
WHOLE_COUNTRY = Q(region="", postcodes="")


def rate_at(place: Place) -> TaxRate:
    """Postcodes come before a region, and that before a country. Of equals, the first."""
    # A table may have a row for each of a country's postcodes.
    may_fit = Q(postcodes__in=["", *place.postcode_forms])
    for sign in ("*", RANGE, ";"):
        may_fit |= Q(postcodes__contains=sign)
    rates = TaxRate.objects.filter(
        may_fit, country__in=[place.country, EVERYWHERE_ELSE], region__in=["", place.region]
    )
    fitting = [
        ((closeness, rate.country == place.country), rate)
        for rate in rates.order_by("pk")
        if (closeness := place.closeness(rate.region, rate.postcodes))
    ]
    return max(fitting, key=lambda each: each[0])[1] if fitting else TaxRate(percent=Decimal(0))


def has_regional_rates(country: str) -> bool:
    return TaxRate.objects.filter(~WHOLE_COUNTRY, country=country).exists()


def needs_known_region(place: Place) -> bool:
    """Rates there go by region, and neither the postcode nor what was typed tells which it is."""
    codes = [region.code for region in regions_of(place.country)]
    by_region = TaxRate.objects.filter(country=place.country).exclude(region="")
    return bool(codes) and place.region not in codes and by_region.exists()


class Review(NamedTuple):
    rates: QuerySet[TaxRate]
    lacks_own_place: bool


def review(shop: Storefront) -> Review:
    return Review(rates_to_review(shop), _lacks_own_place(shop))


def rates_to_review(shop: Storefront) -> QuerySet[TaxRate]:
    """Those that charge tax throughout a country in which it differs by region."""
    countries = [*TAXED_BY_REGION, *[EVERYWHERE_ELSE] * (shop.country in TAXED_BY_REGION)]
    charges = Q(*((f"{name}__gt", 0) for name in TaxRate.PERCENTS), _connector=Q.OR)
    return TaxRate.objects.filter(WHOLE_COUNTRY, charges, country__in=countries, is_reviewed=False)


def _lacks_own_place(shop: Storefront) -> bool:
    """The rates cannot tell which of them applies to a pickup or a counter sale."""
    if not shop.country:
        return TaxRate.objects.exclude(country=EVERYWHERE_ELSE).exists()
    own = TaxRate.objects.filter(country=shop.country)
    lacks_region = not shop.place.region and own.exclude(region="").exists()
    return lacks_region or (not shop.postcode and own.exclude(postcodes="").exists())
