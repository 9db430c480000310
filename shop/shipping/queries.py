"""Where the shop ships, and which services can take a parcel there."""

from collections.abc import Iterable
from math import inf

from core.cache.memory import cached
from core.cache.topics import CATALOGUE
from core.cache.versions import version_of
from shop.catalogue.models import Edition
from shop.shipping.models import ShippingRate
from shop.storefront.countries import country_choices
from shop.storefront.models import Storefront
from shop.storefront.places import EVERYWHERE_ELSE, Place


def all_rates() -> list[ShippingRate]:
    rates = ShippingRate.objects.select_related("zone").order_by("pk")
    return cached("shipping", version_of(CATALOGUE), lambda: list(rates))


def countries_shipped_to() -> list[tuple[str, str]]:
    rated = {country for rate in all_rates() for country in rate.countries}
    return [c for c in country_choices() if rated & {c[0], EVERYWHERE_ELSE}] if rated else []


def rates_to(place: Place) -> list[ShippingRate]:
    """Only those of the most specific country or zone."""
    fitting = [(closeness, rate) for rate in all_rates() if (closeness := rate.closeness(place))]
    closest = max((closeness for closeness, _rate in fitting), default=None)
    return [rate for closeness, rate in fitting if closeness == closest]


def services_for(place: Place, grams: int) -> list[ShippingRate]:
    """Of each service that takes this weight, the rate of its lowest step."""
    lowest: dict[str, ShippingRate] = {}
    for rate in sorted(rates_to(place), key=_limit):
        if grams <= _limit(rate):
            lowest.setdefault(rate.service, rate)
    return [*lowest.values()]


def _limit(rate: ShippingRate) -> float:
    return inf if rate.max_weight is None else rate.max_weight


def weight_of(copies: Iterable[tuple[Edition, int]], shop: Storefront) -> int:
    return sum((e.weight or shop.usual_weight) * count for e, count in copies if not e.is_ebook)
