"""What an order costs, and what has changed since the buyer saw that.

A line's discount comes off before its tax. The tax on each line and on shipping is rounded by
itself, half up, and then summed.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, NamedTuple

from django.core import signing
from django.utils.translation import gettext as _

from core.errors import Conflict, Invalid
from core.text import digest
from shop.cart.cart import Line
from shop.discounts.models import Discount
from shop.discounts.savings import Item, LimitCheck, find_savings, refused
from shop.orders.addresses import Address
from shop.orders.discounts import buyer_digest
from shop.orders.models import Delivery, DiscountUse, OrderLine, Payment
from shop.orders.stock import set_awaited
from shop.shipping.queries import services_for, weight_of
from shop.storefront.models import Storefront
from shop.storefront.money import format_money, round_money
from shop.storefront.places import Place
from shop.tax.models import TaxRate
from shop.tax.queries import rate_at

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
    address: Address | None = None  # For a download, only as much as decides the tax.
    code: str = ""
    service: str = ""  # Of shipping. Without one, the cheapest.


class Service(NamedTuple):
    name: str
    price: Decimal


@dataclass(frozen=True)
class Bill:
    choices: Choices
    lines: list[OrderLine]
    place: Place  # Whose tax applies.
    currency: str
    prices_include_tax: bool
    discounts: list[DiscountUse]
    services: list[Service]  # Those that the buyer may choose, the cheapest first.
    service: str
    shipping: Decimal
    shipping_tax_percent: Decimal
    tax: Decimal
    terms: list[tuple[str, str]] = field(default_factory=list)

    @property
    def delivery(self) -> Delivery:
        return self.choices.delivery

    @property
    def subtotal(self) -> Decimal:
        return sum((line.total for line in self.lines), Decimal(0))

    @property
    def discount(self) -> Decimal:
        return sum((line.discount for line in self.lines), Decimal(0))

    @property
    def total(self) -> Decimal:
        added = self.shipping + (0 if self.prices_include_tax else self.tax)
        return self.subtotal - self.discount + added

    @property
    def quote(self) -> str:
        """A digest of everything that the buyer agrees to."""
        lines = [(line.edition_id, line.quantity, line.price, line.discount) for line in self.lines]
        sums = [self.currency, self.service, self.tax, self.total]
        return digest(str([self.choices, lines, sums, self.terms]))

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
            "discount": _("The discount has changed from %(old)s to %(new)s."),
            "shipping": _("Shipping has changed from %(old)s to %(new)s."),
            "tax": _("The tax has changed from %(old)s to %(new)s."),
            "total": _("The total has changed from %(old)s to %(new)s."),
        }
        for name, text in sums.items():
            if old.get(name, new[name]) != new[name]:
                changes.append(text % {"old": old[name], "new": new[name]})
        if old["choices"] != new["choices"]:
            changes.append(_("What you filled in has changed on another page."))
        if old.get("terms") != new["terms"]:
            changes.append(_("The shop’s terms have changed."))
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
            "discount": format_money(self.discount, self.currency),
            "terms": digest(str(self.terms)),
            "shipping": format_money(self.shipping, self.currency),
            "tax": format_money(self.tax, self.currency),
            "total": format_money(self.total, self.currency),
            "choices": digest(str(self.choices)),
        }


def calculate_bill(
    lines: Sequence[Line], choices: Choices, shop: Storefront, limit_problem: LimitCheck
) -> Bill:
    place = choices.address.place if choices.address else shop.place
    rate, currency = rate_at(place), shop.currency
    items = [Item(line.book.pk, line.price_in(currency) * line.quantity) for line in lines]
    savings = find_savings(items, currency, choices.code, limit_problem)
    billed = [_order_line(*each, rate, shop) for each in zip(lines, savings.by_line, strict=True)]
    services = _services(billed, place, shop) if choices.delivery == Delivery.SHIPPING else []
    service = _chosen(services, choices.service)
    saved = dict(savings.by_discount)
    if offer := savings.free_shipping:
        # It pays for the cheapest service, so a quicker one costs only the difference.
        if cheapest := services and services[0].price:
            saved[offer] = cheapest
            services = [Service(name, price - cheapest) for name, price in services]
            service = _chosen(services, choices.service)
        elif offer.code:
            raise refused(offer, _("This order has no shipping to pay."))
    shipping_percent = rate.effective("shipping_percent")
    return Bill(
        choices=choices,
        lines=billed,
        place=place,
        currency=currency,
        prices_include_tax=shop.prices_include_tax,
        discounts=[_use(discount, amount, choices) for discount, amount in saved.items()],
        services=services,
        service=service.name,
        shipping=service.price,
        shipping_tax_percent=shipping_percent,
        tax=sum((line.tax for line in billed), _tax_on(service.price, shipping_percent, shop)),
    )


def _use(discount: Discount, amount: Decimal, choices: Choices) -> DiscountUse:
    is_named = discount.name and discount.code
    return DiscountUse(
        discount=discount,
        name=f"{discount} ({discount.code})" if is_named else str(discount),
        code=discount.code or "",
        amount=amount,
        is_on_shipping=discount.free_shipping,
        buyer=buyer_digest(choices.email),
    )


def _order_line(line: Line, discount: Decimal, rate: TaxRate, shop: Storefront) -> OrderLine:
    percent, price = rate.percent_on(line.edition), line.price_in(shop.currency)
    billed = OrderLine(
        book=line.book,
        edition=line.edition,
        sku=line.edition.line_sku,
        title=line.book.title,
        edition_name=line.edition.name,
        format=line.format,
        price=price,
        quantity=line.quantity,
        discount=discount,
        tax_percent=percent,
        tax=_tax_on(price * line.quantity - discount, percent, shop),
    )
    set_awaited(billed)
    return billed


def _tax_on(amount: Decimal, percent: Decimal, shop: Storefront) -> Decimal:
    base = 100 + percent if shop.prices_include_tax else Decimal(100)
    return round_money(amount * percent / base, shop.currency)


def _services(lines: Sequence[OrderLine], place: Place, shop: Storefront) -> list[Service]:
    printed = [line for line in lines if not line.is_ebook]
    grams = weight_of(((line.edition, line.quantity) for line in printed if line.edition), shop)
    if not (rates := services_for(place, grams)):
        raise Conflict(_("This order is too heavy to ship to that address. Please split it."))
    parcel = (
        sum(line.quantity for line in printed),
        sum((line.total for line in printed), Decimal(0)),
    )
    unnamed = _("Standard") if len(rates) > 1 else ""
    services = (Service(r.service or unnamed, r.price(*parcel, shop.currency)) for r in rates)
    return sorted(services, key=lambda service: (service.price, service.name))


def _chosen(services: list[Service], name: str) -> Service:
    if not services:
        return Service("", Decimal(0))
    for service in services:
        if not name or service.name == name:
            return service
    raise Invalid(_("service: That one cannot take this order."))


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
