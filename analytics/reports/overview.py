"""The overview: visits from the logs, views from the counters, and the state of the build."""

from collections.abc import Iterator
from contextlib import suppress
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
from analytics.logs import queue
from analytics.reports import cells, charts, queries, timeline
from analytics.reports.report import Figure, Report, Row, Table
from analytics.reports.selection import Selection
from analytics.visits.services import build_progress

TOP = 10
MAX_EXPORTED = 10_000


def overview_report(request: HttpRequest, selection: Selection) -> Report:
    site = selection.site
    interval = timeline.chosen_interval(request, selection, hourly_days=2)
    now, before = queries.hourly_totals(selection), queries.hourly_totals(selection.before)
    tables = [timeline.visits_over_time(selection, interval, now, before)] if selection.days else []
    context = timeline.interval_choices(selection, interval) | {
        "built_at": site.days.aggregate(latest=Max("built_at"))["latest"],
        "progress": build_progress(site),
    }
    if site.is_own:
        tables += _view_tables(selection, interval, is_export="export" in request.GET)
        with suppress(RedisError):
            context["dropped"] = queue.dropped()
    elif selection.days:
        tables.append(_pages_in_logs(selection))
    figures = _figures(selection, queries.grand_totals(now), queries.grand_totals(before))
    return Report(tables, figures if selection.days else (), context=context)


def _figures(selection: Selection, now: dict[str, int], before: dict[str, int]) -> list[Figure]:
    (people, is_exact), (earlier, was_exact) = map(
        queries.count_visitors, (selection, selection.before)
    )
    visitors = _("Visitors") if is_exact and was_exact else _("Visitors (estimated)")
    length, length_before = (sums["seconds"] / max(sums["visits"], 1) for sums in (now, before))
    figures = [
        Figure.count(_("Visits"), now["visits"], before["visits"]),
        Figure.count(visitors, people, earlier),
        Figure.count(_("Hits"), now["hits"], before["hits"]),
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
        [_("Page"), _("Opened"), _("Before"), _("Change")],
        lambda: (
            [cells.page_link(selection, name), count, was, cells.change(count, was)]
            for name, count, was in queries.ranked_with_before(
                selection, "pages", "views"
            ).iter_rows()
        ),
        limit=TOP,
    )


def _view_tables(selection: Selection, interval: str, *, is_export: bool) -> list[Table]:
    if selection.last >= timezone.localdate():
        with suppress(RedisError):
            tallies.flush()  # An owner who has just opened a book expects to find it here.
    listed = MAX_EXPORTED if is_export else TOP + 1

    def books() -> Iterator[Row]:
        for top in top_books(selection.first, selection.last, listed):
            book = top.subject
            title = cells.Formatted(book.title, book.title, book.get_absolute_url())
            yield [
                title,
                None if book.availability in ("", "ebook") else book.stock,
                top.raw,
                top.unique,
            ]

    def pages() -> Iterator[Row]:
        for top in top_pages(selection.first, selection.last, listed):
            # A route such as /orders/<number>/ matches no visit, so it gets no link.
            is_route = "<" in top.subject
            page = cells.page(top.subject) if is_route else cells.page_link(selection, top.subject)
            yield [page, top.raw, top.unique]

    counts = [_("Raw"), _("Views")]
    return [
        _views_over_time(selection, interval, Kind.BOOK, _("Book views")),
        _views_over_time(selection, interval, Kind.PAGE, _("Page views")),
        *(
            Table(name, title, [*header, *counts], rows, TOP, is_half=True)
            for name, title, header, rows in (
                ("books", _("Most viewed books"), [_("Book"), _("Stock")], books),
                ("pages", _("Most viewed pages"), [_("Page")], pages),
            )
        ),
    ]


def _views_over_time(selection: Selection, interval: str, kind: Kind, title: str) -> Table:
    line = timeline.sum_by_interval(
        selection, interval, _counted_views(selection, interval, kind), ["raw", "unique"]
    )
    earlier = timeline.shift_forward(selection, _counted_views(selection.before, interval, kind))
    line = line.with_columns(
        before=timeline.sum_by_interval(selection, interval, earlier, ["unique"])["unique"]
    )
    raw, unique, before = line.drop("time").sum().row(0)
    series = [
        (_("Raw"), charts.SECOND, line["raw"].to_list()),
        (_("Views"), charts.MAIN, line["unique"].to_list()),
        (_("Period before"), charts.BEFORE, line["before"].to_list()),
    ]
    rows = line if raw or before else line.clear()
    return Table(
        f"{kind}-views",
        title,
        [str(timeline.INTERVALS[interval]), _("Raw"), _("Views"), _("Views before")],
        lambda: (
            [timeline.interval_label(start, interval), *rest] for start, *rest in rows.iter_rows()
        ),
        chart=timeline.chart(line["time"].to_list(), interval, series) if rows.height else None,
        note=_("%(views)s counting a person once a day, %(raw)s counting every opening (raw).")
        % {"views": cells.as_text(unique), "raw": cells.as_text(raw)}
        if rows.height
        else "",
        is_half=True,
        is_folded=True,
    )


def _counted_views(selection: Selection, interval: str, kind: Kind) -> pl.DataFrame:
    by = "hour" if interval == "hour" else "day"
    points = views_over_time(selection.first, selection.last, by, kind)
    times = [
        point.start.replace(tzinfo=None)
        if isinstance(point.start, datetime)
        else datetime.combine(point.start, time())
        for point in points
    ]
    raw, unique = [point.raw for point in points], [point.unique for point in points]
    return pl.DataFrame({"time": times, "raw": raw, "unique": unique})
