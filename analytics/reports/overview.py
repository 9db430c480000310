"""The overview: visits, money, the counters' readers, and the state of the build."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, time

import polars as pl
from django.db.models import Max
from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext as _
from redis import RedisError

from analytics.counters import tallies
from analytics.counters.models import Kind
from analytics.counters.queries import top_books, top_pages, views_over_time
from analytics.counters.services import readers_present
from analytics.logs import queue
from analytics.reports import cells, charts, origins, queries, timeline
from analytics.reports.money import Money, may_see_money
from analytics.reports.report import Figure, Report, Row, Table
from analytics.reports.selection import Selection
from analytics.visits.services import build_progress

TOP = 10
MAX_EXPORTED = 10_000


def overview_report(request: HttpRequest, selection: Selection) -> Report:
    site = selection.site
    interval = timeline.chosen_interval(request, selection, hourly_days=2)
    now, before = queries.hourly_totals(selection), queries.hourly_totals(selection.before)
    money = Money.of(selection) if may_see_money(request, selection) else None
    context = timeline.interval_choices(selection, interval) | {
        "built_at": site.days.aggregate(latest=Max("built_at"))["latest"],
        "progress": build_progress(site),
    }
    tables: list[Table] = []
    figures: list[Figure] = []
    if selection.days:
        sources = origins.origin_table(selection, "source", _("Sources"), money)
        tables += (
            timeline.visits_over_time(selection, interval, now, before),
            replace(sources, limit=TOP, note=origins.lacking_columns(selection)),
        )
        figures += _figures(selection, queries.grand_totals(now), queries.grand_totals(before))
    if money and (selection.days or money.entries.height):
        figures += money.figures()[:1]
    if site.is_own:
        context["present"] = readers_present()
        with suppress(RedisError):
            context["dropped"] = queue.dropped()
    if site.is_own and not selection.filters:  # The counters know no visits.
        tables += _reader_tables(selection, interval, is_export="export" in request.GET)
    elif selection.days:
        tables.append(_pages_in_logs(selection))
    return Report(tables, figures, context=context)


def _figures(selection: Selection, now: dict[str, int], before: dict[str, int]) -> list[Figure]:
    (people, is_exact), (earlier, was_exact) = map(
        queries.count_visitors, (selection, selection.before)
    )
    visitors = _("Visitors") if is_exact and was_exact else _("Visitors (estimated)")
    length, length_before = (sums["seconds"] / max(sums["visits"], 1) for sums in (now, before))
    figures = [
        Figure.count(_("Visits"), now["visits"], before["visits"]),
        Figure.count(visitors, people, earlier),
        Figure.count(_("Page views"), now["hits"], before["hits"]),
        Figure.share(
            _("Bounced"), (now["bounces"], now["visits"]), (before["bounces"], before["visits"])
        ),
        Figure(
            _("Mean length"),
            cells.duration(length),
            cells.duration(length_before),
            cells.change(length, length_before),
        ),
    ]
    if selection.site.is_own:
        figures.append(Figure.count(_("Visits with an order"), now["bought"], before["bought"]))
    return figures


def _pages_in_logs(selection: Selection) -> Table:
    return Table(
        "pages",
        _("Most opened pages"),
        [_("Page"), _("Page views"), _("Before"), _("Change")],
        lambda: (
            [cells.filter_link(selection, "opened", name), count, was, cells.change(count, was)]
            for name, count, was in queries.ranked_with_before(
                selection, "pages", "views"
            ).iter_rows()
        ),
        limit=TOP,
    )


def _reader_tables(selection: Selection, interval: str, *, is_export: bool) -> list[Table]:
    if selection.last >= timezone.localdate():
        with suppress(RedisError):
            tallies.flush()  # An owner who has just opened a book expects to find it here.
    listed = MAX_EXPORTED if is_export else TOP + 1

    def books() -> Iterator[Row]:
        for top in top_books(selection.first, selection.last, listed):
            book = top.subject
            narrowed = selection.with_filter("opened", f"/books/{book.sku}/")
            title = cells.Formatted(book.title, book.title, f"?{narrowed.query}")
            yield [
                title,
                None if book.availability in ("", "ebook") else book.stock,
                top.unique,
            ]

    def pages() -> Iterator[Row]:
        for top in top_pages(selection.first, selection.last, listed):
            # A route such as /orders/<number>/ matches no visit, so it gets no link.
            is_route = "<" in top.subject
            page = (
                cells.page(top.subject)
                if is_route
                else cells.filter_link(selection, "opened", top.subject)
            )
            yield [page, top.unique]

    return [
        _book_readers(selection, interval),
        *(
            Table(name, title, [*header, _("Readers")], rows, TOP, is_half=True)
            for name, title, header, rows in (
                ("books", _("Most viewed books"), [_("Book"), _("Stock")], books),
                ("pages", _("Most viewed pages"), [_("Page")], pages),
            )
        ),
    ]


def _book_readers(selection: Selection, interval: str) -> Table:
    earlier = timeline.shift_forward(selection, _counted(selection.before, interval))
    line, before = (
        timeline.sum_by_interval(selection, interval, rows, ["readers"])
        for rows in (_counted(selection, interval), earlier)
    )
    line = line.with_columns(before=before["readers"])
    series = [
        (_("Readers"), charts.MAIN, line["readers"].to_list()),
        (_("Period before"), charts.BEFORE, line["before"].to_list()),
    ]
    rows = line if any(line.drop("time").sum().row(0)) else line.clear()
    return Table(
        "book-views",
        _("Readers of books"),
        [str(timeline.INTERVALS[interval]), _("Readers"), _("Before")],
        lambda: (
            [timeline.interval_label(start, interval), *rest] for start, *rest in rows.iter_rows()
        ),
        chart=timeline.chart(line["time"].to_list(), interval, series) if rows.height else None,
        note=_("A reader counts once a day for each book or page, as in the ranking."),
        is_folded=True,
    )


def _counted(selection: Selection, interval: str) -> pl.DataFrame:
    by = "hour" if interval == "hour" else "day"
    points = views_over_time(selection.first, selection.last, by, Kind.BOOK)
    times = [
        point.start.replace(tzinfo=None)
        if isinstance(point.start, datetime)
        else datetime.combine(point.start, time())
        for point in points
    ]
    return pl.DataFrame({"time": times, "readers": [point.unique for point in points]})
