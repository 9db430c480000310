"""The Sales report. Each table adds up to the sales export of the same days."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from decimal import Decimal

import polars as pl
from django.core.exceptions import PermissionDenied
from django.db.models import Case, F, Sum, When
from django.http import HttpRequest
from django.utils.translation import gettext as _

from analytics.reports import cells, charts, timeline
from analytics.reports.money import Money, may_see_money
from analytics.reports.report import TOP, Report, Row, Table
from analytics.reports.selection import Selection
from shop.catalogue.models import EditionFormat
from shop.orders.models import OrderLine

PAID = pl.col("revenue") * pl.col("orders")


def sales_report(request: HttpRequest, selection: Selection) -> Report:
    if not may_see_money(request, selection):
        raise PermissionDenied
    money, interval = Money.of(selection), timeline.chosen_interval(request, selection, 1)
    formats = dict(EditionFormat.choices)
    tables = [
        _over_time(money, interval),
        _by_line(money, "titles", _("By title"), _("Title"), ["title", "book__byline"], _titled),
        _by_line(money, "authors", _("By author"), _("Author"), ["book__byline"], _named),
        _by_line(
            *(money, "formats", _("By format"), _("Format"), ["edition__format", "format"]),
            lambda edition, line: str(formats[edition or line]),
        ),
        _by_place(money),
    ]
    context = timeline.interval_choices(selection, interval) | {"remarks": [money.note]}
    return Report(tables, money.figures(), context=context)


def _over_time(money: Money, interval: str) -> Table:
    selection, entries = money.selection, money.entries.with_columns(paid=PAID)
    line = timeline.sum_by_interval(selection, interval, entries, ["orders", "paid", "revenue"])
    earlier = timeline.shift_forward(selection, money.before.entries)
    before = timeline.sum_by_interval(selection, interval, earlier, ["revenue"])["revenue"]
    series = [
        (_("Revenue"), charts.MAIN, (line["revenue"] / 100).to_list()),
        (_("Period before"), charts.BEFORE, (before / 100).to_list()),
    ]
    header = [_("Paid orders"), _("Paid"), _("Given back"), _("Revenue"), _("Before")]
    return Table(
        "revenue",
        _("Revenue over time"),
        [str(timeline.INTERVALS[interval]), *header],
        lambda: (
            [
                *(timeline.interval_label(start, interval), orders),
                *map(money.shown, (paid, paid - revenue, revenue, was)),
            ]
            for (start, orders, paid, revenue), was in zip(line.rows(), before, strict=True)
        ),
        chart=timeline.chart(line["time"].to_list(), interval, series),
        is_folded=True,
    )


def _titled(title: str, authors: str | None) -> str:
    return f"{title} ({authors})" if authors else title


def _named(authors: str | None) -> str:
    return authors or _("(unknown)")


def _by_line(
    money: Money, name: str, title: str, column: str, fields: list[str], label: Callable[..., str]
) -> Table:
    """A refund is an amount and not a line, so refunds have a row of their own."""

    def rows() -> Iterator[Row]:
        added_tax = Case(When(order__prices_include_tax=False, then="tax"), default=Decimal(0))
        lines = OrderLine.objects.filter(order__in=money.sales()).order_by().values_list(*fields)
        charged = Sum(F("price") * F("quantity") - F("discount") + added_tax)
        sums: dict[str, list[int]] = defaultdict(lambda: [0, 0, 0])
        for *key, copies, returned, amount in lines.annotate(
            Sum("quantity"), Sum("refunded_quantity"), charged=charged
        ):
            so_far = sums[label(*key)]
            so_far[:] = so_far[0] + copies, so_far[1] + returned, so_far[2] + round(100 * amount)
        for text in sorted(sums, key=lambda text: (-sums[text][2], text)):
            yield [text, *sums[text][:2], money.shown(sums[text][2])]
        paid, revenue = money.entries.select(PAID.sum().alias("paid"), pl.sum("revenue")).row(0)
        shipping = paid - sum(amount for *_copies, amount in sums.values())
        for text, amount in ((_("(shipping)"), shipping), (_("(given back)"), revenue - paid)):
            if amount:
                yield [text, None, None, money.shown(amount)]

    header = [column, _("Copies"), _("Returned since"), _("Revenue")]
    return Table(
        name,
        title,
        header,
        rows,
        TOP,
        empty=_("Nothing was sold on these days. Try a longer range, or fewer filters."),
    )


def _by_place(money: Money) -> Table:
    def row(name: str, is_counter: bool) -> Row:
        (orders, revenue), (_orders, was) = (
            each.entries.filter(is_counter=is_counter).select(pl.sum("orders", "revenue")).row(0)
            for each in (money, money.before)
        )
        change = cells.change(revenue, max(was, 0))
        return [name, orders, money.shown(revenue), money.shown(was), change]

    return Table(
        "places",
        _("Web and counter"),
        [_("Sold"), _("Paid orders"), _("Revenue"), _("Before"), _("Change")],
        lambda: [row(_("On the web"), False), row(_("At the counter"), True)],
    )
