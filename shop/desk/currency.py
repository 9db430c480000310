"""Changing the shop's currency, together with every price, shipping rate and discount.

Orders are left alone, since each has its own currency.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from django.db.models import QuerySet
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from core.batches import batched
from core.db import atomic_write
from core.errors import Conflict, Invalid
from shop.catalogue import bulk
from shop.catalogue.models import Edition
from shop.catalogue.stock import lock_editions
from shop.catalogue.summary import refresh_summaries
from shop.discounts.models import Discount
from shop.shipping.models import ShippingRate
from shop.storefront.models import Storefront
from shop.storefront.money import round_money, smallest_amount
from shop.storefront.queries import invalidate_shop_details

PRICES = ["price", "sale_price"]
SHIPPING_AMOUNTS = ["first_book", "each_further_book", "free_from"]
DISCOUNT_AMOUNTS = ["amount", "minimum"]
TOO_LARGE = Decimal(10) ** 10  # Those columns have ten digits before the point.
BATCH = 1000


@dataclass(frozen=True)
class Conversion:
    old: str
    new: str
    rate: Decimal  # What one of the old currency is worth in the new.

    def apply(self, amount: Decimal) -> Decimal:
        """A price is never rounded down to nothing."""
        result = round_money(amount * self.rate, self.new)
        if result >= TOO_LARGE:
            raise Invalid(_("At this rate, a price would be too large to store."))
        return max(result, smallest_amount(self.new))


def _priced_editions() -> QuerySet[Edition]:
    return Edition.objects.exclude(price=None, sale_price=None)


def has_prices() -> bool:
    discounts = Discount.objects.exclude(amount=None, minimum=None)
    return _priced_editions().exists() or ShippingRate.objects.exists() or discounts.exists()


def preview(conversion: Conversion) -> dict[str, Any]:
    """Old and new amounts of every shipping rate, and of the cheapest, dearest and newest books."""
    editions = _priced_editions()
    sample = [*editions.order_by("-pk")[:4]]
    for name in PRICES:
        by_price = editions.filter(**{f"{name}__gt": 0}).order_by(name)
        sample += filter(None, [by_price.first(), by_price.last()])
    sample = sorted(set(sample), key=lambda edition: edition.price or 0)

    def table(rows: Iterable[Any], names: list[str]) -> list[tuple[Any, ...]]:
        return [
            (row, capfirst(row._meta.get_field(name).verbose_name), old, conversion.apply(old))
            for row in rows
            for name in names
            if (old := getattr(row, name))
        ]

    return {
        "conversion": conversion,
        "book_count": editions.values("book").distinct().count(),
        "books": table(sample, PRICES),
        "shipping": table(ShippingRate.objects.order_by("country"), SHIPPING_AMOUNTS),
        "discounts": table(Discount.objects.filter(is_active=True)[:50], DISCOUNT_AMOUNTS),
    }


@atomic_write
def convert_prices(conversion: Conversion) -> None:
    """Changes nothing if the shop already has the new currency."""
    shop = Storefront.locked()
    if shop.currency == conversion.new:
        return
    if shop.currency != conversion.old:
        raise Conflict(_("The currency has just been changed to %s.") % shop.currency)
    ids = list(_priced_editions().order_by("book", "pk").values_list("pk", flat=True))
    for batch in batched(ids, BATCH):
        books = {edition.book_id for edition in lock_editions(batch).values()}
        _convert_rows(conversion, Edition.objects.filter(pk__in=batch), PRICES)
        refresh_summaries(books)
    _convert_rows(conversion, ShippingRate.objects.all(), SHIPPING_AMOUNTS)
    _convert_rows(conversion, Discount.objects.all(), DISCOUNT_AMOUNTS)
    shop.currency = conversion.new
    shop.save()
    invalidate_shop_details()


def _convert_rows(conversion: Conversion, rows: QuerySet[Any], names: list[str]) -> None:
    locked = list(rows.select_for_update().order_by("pk"))
    for row in locked:
        for name in names:
            if amount := getattr(row, name):
                setattr(row, name, conversion.apply(amount))
    bulk.update_columns((row, names) for row in locked)


def require_exchange_rate(**signal: Any) -> None:
    if has_prices():
        raise Conflict(_("The shop has prices, so its currency is changed with an exchange rate."))
