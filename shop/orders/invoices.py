"""Issuing invoices and credit notes, and the tax that an invoice shows."""

from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal
from typing import Any, NamedTuple

from shop.orders.models import Invoice, InvoiceSeries, Order, Refund
from shop.storefront.models import Storefront


def issue_invoice(order: Order) -> None:
    """Call it in the transaction that records the payment. A free or test order gets none."""
    if order.is_really_paid:
        _issue(order, Invoice.Kind.INVOICE, total=order.total, tax=order.tax)


def issue_credit_note(refund: Refund, copies: Iterable[tuple[int, str]]) -> None:
    if refund.amount and refund.order.invoices.exists():
        sums = {"total": refund.amount, "tax": refund.tax}
        _issue(refund.order, Invoice.Kind.CREDIT_NOTE, refund=refund, copies=[*copies], **sums)


def _issue(order: Order, kind: Invoice.Kind, **fields: Any) -> None:
    shop = Storefront.load()
    seller = {name: getattr(shop, name) for name in ("name", "address", "email", "tax_number")}
    series, _is_new = InvoiceSeries.objects.select_for_update().get_or_create(kind=kind)
    series.last += 1
    series.save()
    order.invoices.create(kind=kind, number=series.last, seller=seller, **fields)


class TaxRow(NamedTuple):
    percent: Decimal
    net: Decimal
    tax: Decimal


def tax_by_rate(order: Order) -> list[TaxRow]:
    lines = order.lines.all()
    shipping = (
        order.shipping_tax_percent,
        order.shipping,
        order.tax - sum(each.tax for each in lines),
    )
    sums: dict[Decimal, list[Decimal]] = defaultdict(lambda: [Decimal(0), Decimal(0)])
    for percent, amount, tax in [
        *((each.tax_percent, each.net_total, each.tax) for each in lines),
        shipping,
    ]:
        sums[percent][0] += amount - tax * order.prices_include_tax
        sums[percent][1] += tax
    return [TaxRow(percent, *both) for percent, both in sorted(sums.items()) if any(both)]
