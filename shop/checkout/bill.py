"""What an order costs, and what has changed since the buyer saw that.

The tax on each line and on shipping is rounded by itself, half up, and then summed.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from django.core import signing
from django.utils.translation import gettext as _

from core.text import digest
from shop.cart.cart import Line
from shop.checkout.models import ShippingRate, TaxRate
from shop.orders.addresses import Address
from shop.orders.models import Delivery, OrderLine, Payment
from shop.orders.stock import set_awaited
from shop.storefront.models import Storefront
from shop.storefront.money import format_money, round_money

SNAPSHOT_SALT = "shown-bill"


@dataclass(frozen=True)
class Choices:
    """What the buyer fills in at checkout."""

    delivery: Delivery
    payment: Payment
    name: str = ""
    email: str = ""
    phone: str = ""
    note: str = ""
    address: Address | None = None


@dataclass(frozen=True)
class Bill:
    choices: Choices
    lines: list[OrderLine]
    country: str
    currency: str
    prices_include_tax: bool
    shipping: Decimal
    tax: Decimal

    @property
    def delivery(self) -> Delivery:
        return self.choices.delivery

    @property
    def subtotal(self) -> Decimal:
        return sum((line.total for line in self.lines), Decimal(0))

    @property
    def total(self) -> Decimal:
        return self.subtotal + self.shipping + (0 if self.prices_include_tax else self.tax)

    @property
    def quote(self) -> str:
        """A digest of everything that the buyer agrees to."""
        lines = [(line.edition_id, line.quantity, line.price) for line in self.lines]
        return digest(str([self.choices, lines, self.currency, self.tax, self.total]))

    def snapshot(self) -> str:
        """A signed copy, which the review page carries so that changes can be named."""
        return signing.dumps(self._as_shown(), salt=SNAPSHOT_SALT, compress=True)

    def changes_since(self, snapshot: str) -> list[str]:
        """A sentence for each difference."""
        if not (old := _load(snapshot)):
            return []
        new = self._as_shown()
        changes = [
            text
            for item in old["lines"] | new["lines"]
            for text in _line_changes(old["lines"].get(item), new["lines"].get(item))
        ]
        sums = {
            "shipping": _("Shipping has changed from %(old)s to %(new)s."),
            "tax": _("The tax has changed from %(old)s to %(new)s."),
            "total": _("The total has changed from %(old)s to %(new)s."),
        }
        for name, text in sums.items():
            if old[name] != new[name]:
                changes.append(text % {"old": old[name], "new": new[name]})
        if old["choices"] != new["choices"]:
            changes.append(_("What you filled in has changed on another page."))
        return changes

    def _as_shown(self) -> dict[str, Any]:
        return {
            "lines": {
                str(line.edition_id): {
                    "title": line.label,
                    "price": format_money(line.price, self.currency),
                    "quantity": line.quantity,
                }
                for line in self.lines
            },
            "shipping": format_money(self.shipping, self.currency),
            "tax": format_money(self.tax, self.currency),
            "total": format_money(self.total, self.currency),
            "choices": digest(str(self.choices)),
        }


def calculate_bill(lines: Sequence[Line], choices: Choices, shop: Storefront) -> Bill:
    is_shipped = choices.delivery == Delivery.SHIPPING
    country = choices.address.country if is_shipped and choices.address else shop.country
    rate = TaxRate.of(country) or TaxRate(percent=Decimal(0))
    billed = [_order_line(line, rate, shop) for line in lines]
    shipping = _shipping(billed, country, shop.currency) if is_shipped else Decimal(0)
    tax = sum((line.tax for line in billed), _tax_on(shipping, rate.percent, shop))
    return Bill(choices, billed, country, shop.currency, shop.prices_include_tax, shipping, tax)


def _order_line(line: Line, rate: TaxRate, shop: Storefront) -> OrderLine:
    has_own_rate = line.is_ebook and rate.ebook_percent is not None
    percent = rate.ebook_percent if has_own_rate else rate.percent
    price = line.price_in(shop.currency)
    billed = OrderLine(
        book=line.book,
        edition=line.edition,
        sku=line.edition.line_sku,
        title=line.book.title,
        edition_name=line.edition.name,
        format=line.format,
        price=price,
        quantity=line.quantity,
        tax_percent=percent,
        tax=_tax_on(price * line.quantity, percent, shop),
    )
    set_awaited(billed)
    return billed


def _tax_on(amount: Decimal, percent: Decimal, shop: Storefront) -> Decimal:
    base = 100 + percent if shop.prices_include_tax else Decimal(100)
    return round_money(amount * percent / base, shop.currency)


def _shipping(lines: Sequence[OrderLine], country: str, currency: str) -> Decimal:
    printed = [line for line in lines if not line.is_ebook]
    rate = ShippingRate.of(country)
    assert rate is not None, "CheckoutOptions refuses a country that has no rate."
    if rate.free_from is not None and sum(line.total for line in printed) >= rate.free_from:
        return Decimal(0)
    further_books = sum(line.quantity for line in printed) - 1
    return round_money(rate.first_book + further_books * rate.each_further_book, currency)


def titles_in(snapshot: str) -> list[str]:
    return [line["title"] for line in _load(snapshot).get("lines", {}).values()]


def _load(snapshot: str) -> dict[str, Any]:
    try:
        return dict(signing.loads(snapshot, salt=SNAPSHOT_SALT))
    except signing.BadSignature:
        return {}


def _line_changes(old: dict[str, Any] | None, new: dict[str, Any] | None) -> list[str]:
    if new is None:
        return [_("“%(title)s” is no longer in your cart.") % old]
    if old is None:
        return [_("“%(title)s” has been added to your cart.") % new]
    texts = {
        "price": _("The price of “%(title)s” has changed from %(old)s to %(new)s."),
        "quantity": _("The number of “%(title)s” has changed from %(old)s to %(new)s."),
    }
    return [
        text % {"title": new["title"], "old": old[name], "new": new[name]}
        for name, text in texts.items()
        if old[name] != new[name]
    ]
