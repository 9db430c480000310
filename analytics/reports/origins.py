"""Where visits came from, and what they bought: by channel, source, campaign, device or country."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl
from django.http import HttpRequest
from django.utils.formats import date_format
from django.utils.translation import gettext as _

from analytics.reports import cells, charts, queries
from analytics.reports.money import Money, may_see_money
from analytics.reports.report import MIN_VISITS, TOP, Report, Row, Table
from analytics.reports.selection import FILTERS, Selection

CHARTED = 8


def sources_report(request: HttpRequest, selection: Selection) -> Report:
    money = Money.of(selection) if may_see_money(request, selection) else None
    titles = {
        "channel": _("Channels"),
        "source": _("Sources"),
        "campaign": _("Campaigns"),
        "device": _("Devices"),
        "country": _("Countries"),
    }
    tables = [origin_table(selection, by, title, money) for by, title in titles.items()]
    notes = [note for note in (money and money.note, lacking_columns(selection)) if note]
    advice = _best_origin(_ranked(selection, "source"))
    return Report(tables, money.figures() if money else (), advice, {"remarks": notes})


def referrers_report(request: HttpRequest, selection: Selection) -> Report:
    money = Money.of(selection) if may_see_money(request, selection) else None
    hosts = _ranked(selection, "referrer")
    top = hosts[:CHARTED]
    chart = charts.bars(
        [cells.as_text(cells.filter_link(selection, "referrer", n))[-28:] for n in top["name"]],
        charts.visits_and_before(top["visits"].to_list(), top["before"].to_list()),
        horizontal=True,
    )
    table = replace(
        origin_table(selection, "referrer", _("Where visits came from"), money),
        limit=2 * TOP,
        chart=chart,
        note=_("Direct visits named no site: a bookmark, a typed address, or many apps."),
    )
    return Report([table], advice=_best_origin(hosts))


def origin_table(selection: Selection, by: str, title: str, money: Money | None) -> Table:
    header = [str(FILTERS[by]), _("Visits"), _("Before"), _("Change"), _("Bounced")]
    header += [_("Ordered")] if selection.site.is_own else []
    header += [_("Paid orders"), _("Revenue")] if money else []
    return Table(
        "countries" if by == "country" else f"{by}s",
        title,
        header,
        lambda: (row[: len(header)] for row in _rows(selection, by, money)),
        limit=TOP,
    )


def _rows(selection: Selection, by: str, money: Money | None) -> Iterator[Row]:
    """The money adds up to the whole, so what no visit brought has rows too."""
    found = money.by(by).rows() if money else []
    sums = {(is_counter, name): rest for is_counter, name, *rest in found}

    def earned(is_counter: bool, name: str | None) -> Row:
        orders, revenue = sums.pop((is_counter, name), (0, 0))
        return [orders, money.shown(revenue)] if money else []

    for name, visits, left, bought, was in _ranked(selection, by).iter_rows():
        counts: Row = [visits, was, cells.change(visits, was)]
        rates = cells.share(left, visits), cells.share(bought, visits)
        paid = earned(False, name) if name is not None else [None, None]
        yield [cells.filter_link(selection, by, name), *counts, *rates, *paid]
    for is_counter, name in sorted(sums, key=lambda key: (key[1] is None, key[0], key[1])):
        nameless = _("(at the counter)") if is_counter else _("(no known visit)")
        label = nameless if name is None else cells.filter_link(selection, by, name)
        yield [label, *[None] * 5, *earned(is_counter, name)]


def _ranked(selection: Selection, by: str) -> pl.DataFrame:
    table = "referrers" if by == "referrer" else by
    return queries.ranked_with_before(selection, table, "visits", "bounces", "bought")


def lacking_columns(selection: Selection) -> str:
    days = selection.before.whole_days + selection.whole_days
    older = [day.day for day in days if not day.file("channel").exists()]
    if not older:
        return ""
    return _(
        "Days up to %s were stored without channel, source, campaign, device, country and orders, "
        "so they are left out here. “bookhall build_visits --all” adds what their logs still tell."
    ) % date_format(older[-1], "j M Y")


def _best_origin(hosts: pl.DataFrame) -> list[str]:
    """The site that brings most orders beyond what the usual rate would, if chance would not."""
    expected = pl.col("visits") * pl.sum("bought") / pl.sum("visits")
    rated = hosts.with_columns(excess=pl.col("bought") - expected, noise=2 * expected.sqrt())
    is_clear = pl.col("excess") > pl.max_horizontal("noise", 3)
    best = rated.filter(pl.col("name") != "", pl.col("visits") >= MIN_VISITS, is_clear)
    usual = cells.share(*hosts.select("bought", "visits").sum().row(0)).text
    return [
        _(
            "%(share)s of visits from %(site)s order, against %(usual)s of all. "
            "Promote the shop there."
        )
        % {"site": cells.page(name).text, "share": cells.share(bought, visits).text, "usual": usual}
        for name, visits, _left, bought, *_rest in best.top_k(1, by="excess").rows()
    ]
