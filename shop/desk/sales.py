"""The sales export. Each layout's net, tax and total columns have the same sums."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any, NamedTuple

from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from shop.desk.ledger import Days, Entry, entries
from shop.storefront.money import rounded

Row = list[Any]

# Never translated: accountants' spreadsheets and scripts find columns by name.
ENTRY = ["date", "order", "kind", "country", "payment"]
AMOUNTS = ["currency", "net", "tax", "total"]


class Layout(NamedTuple):
    label: StrOrPromise
    header: list[str]
    rows: Callable[[Days], Iterator[Row]]


def _entry(entry: Entry, kind: str) -> Row:
    day = timezone.localdate(entry.at, timezone.get_default_timezone())
    return [day, entry.order.number, kind, entry.order.country, entry.order.payment]


def _amounts(currency: str, total: Decimal, tax: Decimal) -> Row:
    return [currency, *(rounded(amount, currency) for amount in (total - tax, tax, total))]


def _by_order(days: Days) -> Iterator[Row]:
    for entry in entries(days):
        yield [
            *_entry(entry, entry.kind),
            *(entry.order.name, entry.reference),
            *_amounts(entry.order.currency, entry.total, entry.tax),
        ]


def _by_line(days: Days) -> Iterator[Row]:
    for entry in entries(days, with_lines=True):
        order, total, tax = entry.order, entry.total, entry.tax
        for line in order.lines.all() if entry.kind == "sale" else []:
            charged = line.total + (0 if order.prices_include_tax else line.tax)
            yield [
                *_entry(entry, "sale"),
                *(line.sku, line.title, line.format, line.quantity),
                *(rounded(line.price, order.currency), line.tax_percent),
                *_amounts(order.currency, charged, line.tax),
            ]
            total, tax = total - charged, tax - line.tax
        if total:  # What the lines leave of a sale is its shipping.
            kind = "shipping" if entry.kind == "sale" else entry.kind
            yield [*_entry(entry, kind), *[None] * 6, *_amounts(order.currency, total, tax)]


def _by_country(days: Days) -> Iterator[Row]:
    totals: dict[tuple[str, str], Decimal] = defaultdict(Decimal)
    taxes: dict[tuple[str, str], Decimal] = defaultdict(Decimal)
    for entry in entries(days):
        totals[entry.order.country, entry.order.currency] += entry.total
        taxes[entry.order.country, entry.order.currency] += entry.tax
    for (country, currency), total in sorted(totals.items()):
        yield [country, *_amounts(currency, total, taxes[country, currency])]


LINE = ["sku", "title", "format", "quantity", "price", "tax_percent"]
LAYOUTS = {
    "order": Layout(_("order"), [*ENTRY, "buyer", "reference", *AMOUNTS], _by_order),
    "line": Layout(_("line of an order"), [*ENTRY, *LINE, *AMOUNTS], _by_line),
    "country": Layout(_("country, with its tax"), ["country", *AMOUNTS], _by_country),
}
