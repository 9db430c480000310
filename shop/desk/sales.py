"""The sales of a range of days: their takings, and their export.

A sale counts when it is paid, a refund when it is issued, and a chargeback when it is lost.
Test orders are left out.
"""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, Literal, NamedTuple

from django.db.models import Count, F, QuerySet, Sum
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from core.batches import batched
from core.errors import Invalid
from core.tables.writer import write_table
from shop.orders.models import Chargeback, Invoice, Order, Refund
from shop.storefront.money import round_money

BATCH = 500
YEARS = range(1970, 3000)


@dataclass(frozen=True)
class DateRange:
    """In the shop's time zone, both ends included."""

    first: date
    last: date

    def __post_init__(self) -> None:
        if self.first.year not in YEARS or self.last.year not in YEARS:
            raise Invalid(gettext("Give days between the years 1970 and 2999."))
        if self.last < self.first:
            raise Invalid(gettext("The last day comes before the first."))

    def sales(self) -> QuerySet[Order]:
        start, end = self._bounds()
        return Order.objects.filter(paid_at__gte=start, paid_at__lt=end, is_test=False)

    def refunds(self) -> QuerySet[Refund]:
        start, end = self._bounds()
        return Refund.objects.filter(
            created_at__gte=start, created_at__lt=end, order__is_test=False
        )

    def chargebacks(self) -> QuerySet[Chargeback]:
        start, end = self._bounds()
        real = Chargeback.objects.filter(dispute__order__is_test=False)
        return real.filter(created_at__gte=start, created_at__lt=end)

    def amounts(self, *fields: str) -> Iterator[tuple[Any, ...]]:
        """Of each entry: whether it is a sale, its time, its amount, and these of its order."""
        for sale in self.sales().order_by().values_list("paid_at", "total", *fields):
            yield True, *sale
        for given_back, order in (
            (self.refunds(), "order"),
            (self.chargebacks(), "dispute__order"),
        ):
            columns = "created_at", "amount", *(f"{order}__{name}" for name in fields)
            for at, amount, *rest in given_back.order_by().values_list(*columns):
                yield False, at, -amount, *rest

    def count_entries(self) -> int:
        return self.sales().count() + self.refunds().count() + self.chargebacks().count()

    def _bounds(self) -> tuple[datetime, datetime]:
        # These are computed here, since MySQL knows no time zones unless their tables were loaded.
        zone, day_after = timezone.get_default_timezone(), self.last + timedelta(days=1)
        return datetime.combine(self.first, time(), zone), datetime.combine(day_after, time(), zone)


class Entry(NamedTuple):
    at: datetime
    order: Order
    kind: Literal["sale", "refund", "chargeback"]
    reference: str
    total: Decimal
    tax: Decimal
    invoice: str = ""  # Its number, or that of the credit note.


def read_entries(days: DateRange, *, with_lines: bool = False) -> Iterator[Entry]:
    """In order of time, read a batch at a time."""
    kinds = _sales(days, with_lines), _refunds(days), _chargebacks(days)
    return heapq.merge(*kinds, key=lambda entry: entry.at)


def _sales(days: DateRange, with_lines: bool) -> Iterator[Entry]:
    orders = Order.objects.prefetch_related("lines") if with_lines else Order.objects.all()
    ids = days.sales().order_by("paid_at", "pk").values_list("pk", flat=True)
    for batch in batched(ids, BATCH):
        invoices = Invoice.objects.filter(order__in=batch, refund=None).defer("seller", "copies")
        numbers = {invoice.order_id: invoice.reference for invoice in invoices}
        for order in orders.filter(pk__in=batch).order_by("paid_at", "pk"):
            assert order.paid_at
            rest = order.total, order.tax, numbers.get(order.pk, "")
            yield Entry(order.paid_at, order, "sale", order.payment_reference, *rest)


def _refunds(days: DateRange) -> Iterator[Entry]:
    in_order = days.refunds().order_by("created_at", "pk")
    for batch in batched(in_order.values_list("pk", flat=True), BATCH):
        # The two parts of a refund that was split have one date, and one credit note.
        notes = Invoice.objects.filter(order__refunds__in=batch).exclude(refund=None)
        dated = notes.annotate(at=F("refund__created_at")).defer("seller", "copies")
        numbers = {(note.order_id, note.at): note.reference for note in dated}
        for refund in in_order.filter(pk__in=batch).select_related("order"):
            amounts = (
                -refund.amount,
                -refund.tax,
                numbers.get((refund.order_id, refund.created_at), ""),
            )
            yield Entry(refund.created_at, refund.order, "refund", refund.reference, *amounts)


def _chargebacks(days: DateRange) -> Iterator[Entry]:
    for lost in days.chargebacks().select_related("dispute__order").order_by("created_at", "pk"):
        dispute, amounts = lost.dispute, (-lost.amount, -lost.tax)
        yield Entry(lost.created_at, dispute.order, "chargeback", dispute.reference, *amounts)


@dataclass
class Takings:
    orders: int = 0
    paid: Decimal = Decimal(0)
    refunded: Decimal = Decimal(0)
    charged_back: Decimal = Decimal(0)

    @property
    def given_back(self) -> Decimal:
        return self.refunded + self.charged_back

    @property
    def net(self) -> Decimal:
        return self.paid - self.given_back


def takings(days: DateRange) -> dict[str, Takings]:
    """By currency, since a shop may have changed its own."""
    return {currency: sums for (currency,), sums in takings_by(days, "currency").items()}


def takings_by(days: DateRange, *fields: str) -> dict[tuple[str, ...], Takings]:
    """By these fields of the order."""
    found: dict[tuple[str, ...], Takings] = defaultdict(Takings)
    for *key, orders, paid in days.sales().values_list(*fields).annotate(Count("pk"), Sum("total")):
        found[tuple(key)] = Takings(orders, paid)
    refunds = days.refunds().values_list(*(f"order__{name}" for name in fields))
    for *key, refunded in refunds.annotate(Sum("amount")):
        found[tuple(key)].refunded = refunded
    lost = days.chargebacks().values_list(*(f"dispute__order__{name}" for name in fields))
    for *key, amount in lost.annotate(Sum("amount")):
        found[tuple(key)].charged_back = amount
    return dict(found)


# The export. Each layout's net, tax and total columns have the same sums.

Row = list[Any]

# Never translated: accountants' spreadsheets and scripts find columns by name.
ENTRY = ["date", "order", "kind", "country", "payment"]
AMOUNTS = ["currency", "net", "tax", "total"]


class Layout(NamedTuple):
    label: StrOrPromise
    header: list[str]
    rows: Callable[[Iterable[Entry]], Iterator[Row]]


def _entry(entry: Entry, kind: str) -> Row:
    day = timezone.localdate(entry.at, timezone.get_default_timezone())
    return [day, entry.order.number, kind, entry.order.country, entry.order.payment]


def _amounts(currency: str, total: Decimal, tax: Decimal) -> Row:
    return [currency, *(round_money(amount, currency) for amount in (total - tax, tax, total))]


def _percent(percent: Decimal) -> Decimal:
    """With three decimal places, unless it needs a fourth."""
    return round(percent, 3) if round(percent, 3) == percent else percent


def _by_order(entries: Iterable[Entry]) -> Iterator[Row]:
    for entry in entries:
        yield [
            *_entry(entry, entry.kind),
            *(entry.order.name, entry.reference, entry.invoice),
            *_amounts(entry.order.currency, entry.total, entry.tax),
        ]


def _by_line(entries: Iterable[Entry]) -> Iterator[Row]:
    for entry in entries:
        order, total, tax = entry.order, entry.total, entry.tax
        for line in order.lines.all() if entry.kind == "sale" else []:
            charged = line.net_total + (0 if order.prices_include_tax else line.tax)
            yield [
                *_entry(entry, "sale"),
                *(
                    line.sku,
                    line.title if line.is_ebook else line.label,
                    line.format,
                    line.quantity,
                ),
                *(round_money(line.price, order.currency), _percent(line.tax_percent)),
                round_money(line.discount, order.currency),
                *_amounts(order.currency, charged, line.tax),
            ]
            total, tax = total - charged, tax - line.tax
        if total:  # After its lines, what is left of a sale is its shipping.
            kind = "shipping" if entry.kind == "sale" else entry.kind
            yield [*_entry(entry, kind), *[None] * len(LINE), *_amounts(order.currency, total, tax)]


def _by_place(entries: Iterable[Entry], fields: list[str]) -> Iterator[Row]:
    totals: dict[tuple[str, ...], Decimal] = defaultdict(Decimal)
    taxes: dict[tuple[str, ...], Decimal] = defaultdict(Decimal)
    for entry in entries:
        key = tuple(getattr(entry.order, name) for name in (*fields, "currency"))
        totals[key] += entry.total
        taxes[key] += entry.tax
    for key, total in sorted(totals.items()):
        yield [*key[:-1], *_amounts(key[-1], total, taxes[key])]


LINE = ["sku", "title", "format", "quantity", "price", "tax_percent", "discount"]
LAYOUTS = {
    "order": Layout(_("order"), [*ENTRY, "buyer", "reference", "invoice", *AMOUNTS], _by_order),
    "line": Layout(_("line of an order"), [*ENTRY, *LINE, *AMOUNTS], _by_line),
    "country": Layout(
        _("country, with its tax"), ["country", *AMOUNTS], partial(_by_place, fields=["country"])
    ),
    "region": Layout(
        _("state or province, with its tax"),
        ["country", "region", *AMOUNTS],
        partial(_by_place, fields=["country", "tax_region"]),
    ),
}


def file_name(days: DateRange, by: str, format: str) -> str:
    return f"sales-by-{by}-{days.first}-to-{days.last}.{format}"


def write_sales(
    file: BinaryIO,
    days: DateRange,
    by: str,
    format: str,
    *,
    on_progress: Callable[[int], None] = lambda done: None,
    temp_folder: Path | None = None,
) -> None:
    """For the page, the job and the command. `on_progress` is told how many entries are done."""

    def entries() -> Iterator[Entry]:
        for done, entry in enumerate(read_entries(days, with_lines=by == "line")):
            if done % BATCH == 0:
                on_progress(done)
            yield entry

    layout = LAYOUTS[by]
    write_table(file, format, layout.header, layout.rows(entries()), temp_folder=temp_folder)
