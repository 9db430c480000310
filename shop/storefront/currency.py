"""Changing the shop's currency, together with every amount that is stored in it.

Orders are not among those: each keeps its own currency.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple

from django.db.models import Model, QuerySet
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from core.batches import batched
from core.db import atomic_write
from core.errors import Conflict, Invalid
from shop.catalogue import bulk
from shop.catalogue.models import Book
from shop.checkout.models import ShippingRate
from shop.search import journal
from shop.storefront import details
from shop.storefront.models import Storefront
from shop.storefront.money import rounded, smallest_amount

BOOK_AMOUNTS = ["price", "ebook_price"]
SHIPPING_AMOUNTS = ["first_book", "each_further_book", "free_from"]
TOO_LARGE = Decimal(10) ** 10  # For those columns.
BATCH = 1000


class Converted(NamedTuple):
    row: Model
    label: str
    old: Decimal
    new: Decimal


@dataclass(frozen=True)
class Conversion:
    old: str
    new: str
    # What one of the old currency is worth in the new.
    rate: Decimal

    def of(self, amount: Decimal) -> Decimal:
        """What cost something never becomes free."""
        result = rounded(amount * self.rate, self.new)
        if result >= TOO_LARGE:
            raise Invalid(_("At this rate, a price would be too large to store."))
        return max(result, smallest_amount(self.new)) if amount else result

    def of_rows(self, rows: Sequence[Model], names: list[str]) -> list[Converted]:
        return [
            Converted(row, _label(row, name), amount, self.of(amount))
            for row in rows
            for name in names
            if (amount := getattr(row, name))
        ]


def _label(row: Any, name: str) -> str:
    return str(capfirst(row._meta.get_field(name).verbose_name))


def priced_books() -> QuerySet[Book]:
    return Book.objects.exclude(price=None, ebook_price=None).only("title", *BOOK_AMOUNTS)


def has_amounts() -> bool:
    return priced_books().exists() or ShippingRate.objects.exists()


def sample_books() -> list[Book]:
    """The cheapest, the dearest and the newest."""
    books = priced_books()
    found = [*books.order_by("-pk")[:4]]
    for name in BOOK_AMOUNTS:
        by_price = books.filter(**{f"{name}__gt": 0}).order_by(name)
        found += filter(None, [by_price.first(), by_price.last()])
    return sorted(set(found), key=lambda book: book.price or book.ebook_price or 0)


@atomic_write
def convert(conversion: Conversion) -> bool:
    """False, with nothing changed, if the shop has the new currency already."""
    shop = Storefront.locked()
    if shop.currency == conversion.new:
        return False
    if shop.currency != conversion.old:
        raise Conflict(_("The currency has just been changed to %s.") % shop.currency)
    ids = list(priced_books().order_by("pk").values_list("pk", flat=True))
    for batch in batched(ids, BATCH):
        _convert_rows(conversion, priced_books().filter(pk__in=batch), BOOK_AMOUNTS)
    _convert_rows(conversion, ShippingRate.objects.all(), SHIPPING_AMOUNTS)
    shop.currency = conversion.new
    shop.save()
    details.changed()
    journal.record_changes(figures=ids)
    return True


def _convert_rows(conversion: Conversion, rows: QuerySet[Any], names: list[str]) -> None:
    locked = list(rows.select_for_update().order_by("pk"))
    for row in locked:
        for name in names:
            if amount := getattr(row, name):
                setattr(row, name, conversion.of(amount))
    bulk.update_columns((row, names) for row in locked)
