"""What an order costs. Each line's tax is rounded by itself, half up, and then summed."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from core.text import digest
from shop.cart.cart import Line
from shop.checkout.choices import Choices
from shop.checkout.models import ShippingRate, TaxRate
from shop.orders.models import Delivery, OrderLine
from shop.storefront.models import Storefront
from shop.storefront.money import rounded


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
        """Stands for all that the buyer was shown."""
        lines = [(line.book_id, line.format, line.quantity, line.price) for line in self.lines]
        return digest(str([self.choices, lines, self.currency, self.tax, self.total]))


def bill_for(lines: Sequence[Line], choices: Choices, shop: Storefront) -> Bill:
    is_shipped = choices.delivery == Delivery.SHIPPING
    country = choices.address.country if is_shipped and choices.address else shop.country
    rate = TaxRate.of(country) or TaxRate(percent=Decimal(0))
    billed = [_billed(line, rate, shop) for line in lines]
    shipping = _shipping(billed, country, shop.currency) if is_shipped else Decimal(0)
    tax = sum((line.tax for line in billed), _tax_on(shipping, rate.percent, shop))
    return Bill(choices, billed, country, shop.currency, shop.prices_include_tax, shipping, tax)


def _billed(line: Line, rate: TaxRate, shop: Storefront) -> OrderLine:
    has_own_rate = line.is_ebook and rate.ebook_percent is not None
    percent = rate.ebook_percent if has_own_rate else rate.percent
    price = line.price_in(shop.currency)
    return OrderLine(
        book=line.book,
        sku=line.book.sku,
        title=line.book.title,
        format=line.format,
        price=price,
        quantity=line.quantity,
        tax_percent=percent,
        tax=_tax_on(price * line.quantity, percent, shop),
    )


def _tax_on(amount: Decimal, percent: Decimal, shop: Storefront) -> Decimal:
    base = 100 + percent if shop.prices_include_tax else Decimal(100)
    return rounded(amount * percent / base, shop.currency)


def _shipping(lines: Sequence[OrderLine], country: str, currency: str) -> Decimal:
    printed = [line for line in lines if not line.is_ebook]
    rate = ShippingRate.of(country)
    assert rate is not None, "Offer.check lets no other country through."
    if rate.free_from is not None and sum(line.total for line in printed) >= rate.free_from:
        return Decimal(0)
    further_books = sum(line.quantity for line in printed) - 1
    return rounded(rate.first_book + further_books * rate.each_further_book, currency)
