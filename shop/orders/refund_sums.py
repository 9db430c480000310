"""What a refund comes to: its amount, its tax, and the copies that the buyer gives up."""

from collections.abc import Mapping, Sequence
from decimal import Decimal

from django.db.models import Sum
from django.utils.translation import gettext as _

from core.errors import Invalid
from shop.orders.models import HOLDING_STOCK, Order, OrderLine
from shop.storefront.money import rounded, written

# Copies by the id of their order line.
Quantities = Mapping[int, int]


def worth(order: Order, lines: Sequence[OrderLine], named: Quantities) -> Decimal:
    """What these copies were charged at, tax included. The last ones bring the shipping too."""
    if _are_all_named(lines, named):
        return order.refundable
    amount, _tax = _charged(order, lines, named)
    return min(rounded(amount, order.currency), order.refundable)


def _are_all_named(lines: Sequence[OrderLine], named: Quantities) -> bool:
    return all(named.get(line.pk, 0) == line.kept_quantity for line in lines)


def _charged(
    order: Order, lines: Sequence[OrderLine], named: Quantities
) -> tuple[Decimal, Decimal]:
    """For these copies: the whole amount, and the tax in it."""
    price = tax = Decimal(0)
    for line in lines:
        price += line.price * named.get(line.pk, 0)
        tax += line.tax * named.get(line.pk, 0) / line.quantity
    printed = [line for line in lines if not line.is_ebook]
    if order.status in HOLDING_STOCK and _are_all_named(printed, named):  # No parcel will go.
        price += order.shipping
        tax += order.tax - sum(line.tax for line in lines)
    return price if order.prices_include_tax else price + tax, tax


def tax_left(order: Order) -> Decimal:
    """What no refund or chargeback has taken."""
    refunded: Decimal = order.refunds.aggregate(tax=Sum("tax", default=0))["tax"]
    lost: Decimal = order.disputes.aggregate(tax=Sum("chargebacks__tax", default=0))["tax"]
    return order.tax - refunded - lost


def tax_in(amount: Decimal, order: Order, lines: Sequence[OrderLine], named: Quantities) -> Decimal:
    """At the rates of the copies named, or else in proportion. The last refund takes the rest."""
    if not amount:
        return amount
    left = tax_left(order)
    if amount == order.refundable:
        return left
    charged, tax = _charged(order, lines, named)
    if not charged:
        charged, tax = order.refundable, left
    return min(rounded(tax * amount / charged, order.currency), left)


def given_up(
    amount: Decimal, order: Order, lines: Sequence[OrderLine], named: Quantities
) -> Quantities:
    """The last of the money takes every copy with it, except free ones that were passed over."""
    if amount < order.refundable:
        return named
    return {**named, **{line.pk: line.kept_quantity for line in lines if line.price or not named}}


def ends_order(
    amount: Decimal, order: Order, lines: Sequence[OrderLine], named: Quantities
) -> bool:
    is_settled = amount == order.refundable or order.status in HOLDING_STOCK
    return is_settled and _are_all_named(lines, given_up(amount, order, lines, named))


def check(amount: Decimal, order: Order, lines: Sequence[OrderLine], named: Quantities) -> None:
    """Only copies that cost nothing are refunded at nothing."""
    if named and amount == 0 == worth(order, lines, named):
        return
    if not 0 < amount <= order.refundable:
        limit = written(order.refundable, order.currency)
        raise Invalid(_("Refund more than nothing, and at most %(limit)s.") % {"limit": limit})
    if amount != rounded(amount, order.currency):
        raise Invalid(_("%(currency)s has no such fractions.") % {"currency": order.currency})
