"""The money of the selected days, counted as the sales export counts it, and whence it came."""

from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import Self

import polars as pl
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext as _

from analytics.reports import cells, queries
from analytics.reports.report import Figure
from analytics.reports.selection import Selection
from analytics.visits.tables import ORDERS
from shop.desk.sales import DateRange
from shop.orders.models import Delivery, Order
from shop.storefront.queries import shop_details

VIEW_SALES = "shop.view_sales"
# A sale, refund or chargeback. Amounts are in hundredths, and times on the shop's clock.
ENTRIES = pl.Schema(
    {
        "time": pl.Datetime("us"),
        "order": pl.Int64(),
        "placed": pl.Date(),
        "is_counter": pl.Boolean(),
        "currency": pl.String(),
        "orders": pl.Int64(),
        "revenue": pl.Int64(),
    }
)


def may_see_money(request: HttpRequest, selection: Selection) -> bool:
    member = getattr(request, "auth", request.user)  # The API signs in by token.
    return selection.site.is_own and member.has_perm(VIEW_SALES)


@dataclass(frozen=True)
class Money:
    selection: Selection
    currency: str

    @classmethod
    def of(cls, selection: Selection) -> Self:
        return cls(selection, shop_details().currency)

    @cached_property
    def before(self) -> "Money":
        return Money(self.selection.before, self.currency)

    @cached_property
    def entries(self) -> pl.DataFrame:
        """With a filter, only those whose order was placed in one of its visits."""
        entries = self._all_entries.filter(currency=self.currency)
        return (
            entries.join(self._origins, "order", how="semi") if self.selection.filters else entries
        )

    def sales(self) -> QuerySet[Order]:
        sales = self._days.sales().filter(currency=self.currency)
        is_narrowed = bool(self.selection.filters)
        return sales.filter(pk__in=self.entries["order"].to_list()) if is_narrowed else sales

    def by(self, origin: str) -> pl.DataFrame:
        """`name` is null for the orders that no known visit placed."""
        found = self.entries.join(self._origins, "order", how="left", maintain_order="left")
        return found.group_by("is_counter", name=origin).agg(pl.sum("orders", "revenue"))

    def shown(self, hundredths: int) -> cells.Formatted:
        return cells.money(hundredths, self.currency)

    def figures(self) -> list[Figure]:
        (orders, revenue), (earlier, was) = (
            money.entries.select(pl.sum("orders", "revenue")).row(0)
            for money in (self, self.before)
        )
        change = cells.change(revenue, max(was, 0))
        return [
            Figure(_("Revenue"), self.shown(revenue), self.shown(was), change),
            Figure.count(_("Paid orders"), orders, earlier),
        ]

    @property
    def note(self) -> str:
        others = self._all_entries.filter(pl.col("currency") != self.currency)
        sums = others.group_by("currency").agg(pl.sum("revenue")).sort("currency").rows()
        amounts = ", ".join(cells.money(revenue, currency).text for currency, revenue in sums)
        note = _("Revenue is what was paid, with tax and shipping, less what was given back.")
        return f"{note} {_('It leaves out %s in other currencies.') % amounts}" if sums else note

    @property
    def _days(self) -> DateRange:
        return DateRange(self.selection.first, self.selection.last)

    @cached_property
    def _all_entries(self) -> pl.DataFrame:
        if self.selection.first.year < 1970:  # The period before the earliest.
            return pl.DataFrame(schema=ENTRIES)
        zone = timezone.get_default_timezone()
        rows = [
            (
                *(at.astimezone(zone).replace(tzinfo=None), order, placed.astimezone(zone).date()),
                *(delivery == Delivery.COUNTER, currency, int(is_sale), int(100 * amount)),
            )
            for is_sale, at, amount, order, placed, delivery, currency in self._days.amounts(
                "number", "placed_at", "delivery", "currency"
            )
        ]
        return pl.DataFrame(rows, ENTRIES, orient="row")

    @cached_property
    def _origins(self) -> pl.DataFrame:
        """An order may be paid or refunded long after its visit, which may begin the day before."""
        placed = set(self._all_entries["placed"].unique())
        dates = placed | {day - timedelta(1) for day in placed}
        days = self.selection.narrowed(self.selection.site.days.filter(day__in=dates))
        if (orders := queries.scan(days, "orders")) is None:
            return pl.DataFrame(schema=ORDERS)
        return orders.unique("order").collect()
