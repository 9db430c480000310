"""The money of a span of days. Test orders are left out.

A sale counts when it is paid, a refund when it is issued, and a chargeback when it is lost.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Literal, NamedTuple

from django.db.models import Count, QuerySet, Sum
from django.utils import timezone
from django.utils.translation import gettext as _

from core.batches import batched
from core.errors import Invalid
from shop.orders.models import Chargeback, Order, Refund

BATCH = 500
YEARS = range(1970, 3000)


@dataclass(frozen=True)
class Days:
    """In the shop's time zone, both ends included."""

    first: date
    last: date

    def __post_init__(self) -> None:
        if self.first.year not in YEARS or self.last.year not in YEARS:
            raise Invalid(_("Give days between the years 1970 and 2999."))
        if self.last < self.first:
            raise Invalid(_("The last day comes before the first."))

    def sales(self) -> QuerySet[Order]:
        start, end = self._instants()
        return Order.objects.filter(paid_at__gte=start, paid_at__lt=end, is_test=False)

    def refunds(self) -> QuerySet[Refund]:
        start, end = self._instants()
        return Refund.objects.filter(
            created_at__gte=start, created_at__lt=end, order__is_test=False
        )

    def chargebacks(self) -> QuerySet[Chargeback]:
        start, end = self._instants()
        real = Chargeback.objects.filter(dispute__order__is_test=False)
        return real.filter(created_at__gte=start, created_at__lt=end)

    def _instants(self) -> tuple[datetime, datetime]:
        # Worked out here, since MySQL knows no time zones unless their tables were loaded.
        zone, day_after = timezone.get_default_timezone(), self.last + timedelta(days=1)
        return datetime.combine(self.first, time(), zone), datetime.combine(day_after, time(), zone)


class Entry(NamedTuple):
    at: datetime
    order: Order
    kind: Literal["sale", "refund", "chargeback"]
    reference: str
    total: Decimal
    tax: Decimal


def entries(days: Days, *, with_lines: bool = False) -> Iterator[Entry]:
    """In order of time, read a batch at a time."""
    kinds = _sales(days, with_lines), _refunds(days), _chargebacks(days)
    return heapq.merge(*kinds, key=lambda entry: entry.at)


def _sales(days: Days, with_lines: bool) -> Iterator[Entry]:
    orders = Order.objects.prefetch_related("lines") if with_lines else Order.objects.all()
    for batch in batched(
        days.sales().order_by("paid_at", "pk").values_list("pk", flat=True), BATCH
    ):
        for order in orders.filter(pk__in=batch).order_by("paid_at", "pk"):
            assert order.paid_at
            yield Entry(
                order.paid_at, order, "sale", order.payment_reference, order.total, order.tax
            )


def _refunds(days: Days) -> Iterator[Entry]:
    in_order = days.refunds().order_by("created_at", "pk")
    for batch in batched(in_order.values_list("pk", flat=True), BATCH):
        for refund in in_order.filter(pk__in=batch).select_related("order"):
            amounts = -refund.amount, -refund.tax
            yield Entry(refund.created_at, refund.order, "refund", refund.reference, *amounts)


def _chargebacks(days: Days) -> Iterator[Entry]:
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
    def kept(self) -> Decimal:
        return self.paid - self.refunded - self.charged_back


def takings(days: Days) -> dict[str, Takings]:
    """By currency, since a shop may have changed its own."""
    found: dict[str, Takings] = defaultdict(Takings)
    sales = days.sales().values_list("currency").annotate(Count("pk"), Sum("total"))
    for currency, orders, paid in sales:
        found[currency] = Takings(orders, paid)
    for currency, refunded in days.refunds().values_list("order__currency").annotate(Sum("amount")):
        found[currency].refunded = refunded
    lost = days.chargebacks().values_list("dispute__order__currency").annotate(Sum("amount"))
    for currency, amount in lost:
        found[currency].charged_back = amount
    return dict(found)
