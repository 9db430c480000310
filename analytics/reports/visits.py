"""The list of visits, newest first, and one visit step by step."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta
from itertools import islice
from typing import Any

import polars as pl
from django.conf import settings
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest
from django.utils import timezone
from django.utils.translation import gettext as _

from analytics.logs import files
from analytics.reports import cells, queries
from analytics.reports.report import Figure, Report, Row, Table
from analytics.reports.selection import FILTERS, Selection
from analytics.visits import tables
from analytics.visits.models import Day

PER_PAGE = 50
MAX_EXPORTED = 50_000
SHOWN_STEPS = 2000
# A day, and the numbers of the visits wanted from it.
Found = list[tuple[Day, pl.Series | range]]


def visits_report(request: HttpRequest, selection: Selection) -> Report:
    through = request.GET.get("through", "").strip()
    unexpired = [day for day in reversed(selection.days) if day.has_visits]
    found: Found = (
        _visits_through(unexpired, through)
        if through
        else [(d, range(d.visits)) for d in unexpired]
    )
    count = sum(len(numbers) for _day, numbers in found)
    page = Paginator(range(count), PER_PAGE).get_page(request.GET.get("page"))
    wanted = range(MAX_EXPORTED) if "export" in request.GET else page.object_list
    notes = []
    if len(unexpired) < len(selection.days):
        notes.append(
            _("Single visits are kept for %d days. Older ones count only in the other reports.")
            % settings.RAW_DAYS
        )
    if count > MAX_EXPORTED:
        notes.append(_("An export holds the newest %s.") % cells.as_text(MAX_EXPORTED))
    table = Table(
        "visits",
        _("Visits through this page: %s") % cells.as_text(count) if through else _("Newest first"),
        [
            *(
                _("Began"),
                _("From"),
                _("Entry"),
                _("Exit"),
                _("Page views"),
                _("Backs"),
                _("Length"),
            ),
            *([_("Outcome")] if selection.site.is_own else []),
        ],
        lambda: islice(_visit_rows(selection, found, wanted[0] if wanted else 0), len(wanted)),
        note=" ".join(notes),
        empty=_("No visit was found. Give a page’s whole path, such as /books/, or other days."),
        text_columns=4,
    )
    now, before = (sum(day.visits for day in s.days) for s in (selection, selection.before))
    figures = [] if through else [Figure.count(_("Visits"), now, before)]
    return Report([table], figures, context={"page": page, "through": through})


def _visits_through(days: list[Day], page: str) -> Found:
    files = queries.files_of(days, "steps")
    if not files:
        return []
    steps = pl.scan_parquet(list(files), glob=False, include_file_paths="file")
    matches = steps.filter(page=page).group_by("file").agg(pl.col("visit").unique()).collect()
    numbers = dict(zip(matches["file"], matches["visit"], strict=True))
    return [(day, numbers[file]) for file, day in files.items() if file in numbers]


def _visit_rows(selection: Selection, found: Found, skipped: int) -> Iterator[Row]:
    for day, numbers in found:
        if skipped < len(numbers) and (visits := queries.scan([day], "visits")) is not None:
            if isinstance(numbers, pl.Series):
                visits = visits.filter(pl.col("visit").is_in(numbers.implode()))
            done = _outcomes(day)
            for visit in visits.reverse().slice(skipped).collect().iter_rows(named=True):
                row = _visit_row(selection, day, visit)
                yield [*row, done.get(visit["visit"], "")] if selection.site.is_own else row
        skipped = max(0, skipped - len(numbers))


def _outcomes(day: Day) -> dict[int, cells.Formatted]:
    """Whether each visit placed an order, or only added to the cart."""
    actions = tables.scan([day], "actions", tables.ACTIONS).collect()
    added, ordered = cells.badge(_("Cart"), "added"), cells.badge(_("Order"), "done")
    return {
        visit: shown
        for action, shown in ((files.ADDED, added), (files.ORDERED, ordered))
        for visit in actions.filter(action=action)["visit"]
    }


def _visit_row(selection: Selection, day: Day, visit: dict[str, Any]) -> Row:
    url = cells.visit_url(selection, day.day, visit)
    return [
        cells.Formatted(cells.as_text(visit["start"]), visit["start"], url),
        cells.filter_text("referrer", visit["referrer"]),
        cells.page(visit["entry"]),
        cells.page(visit["exit"]),
        visit["hits"],
        visit["backs"],
        cells.duration((visit["end"] - visit["start"]).total_seconds()),
    ]


def visit_report(
    request: HttpRequest, selection: Selection, day: str, visitor: str, second: str
) -> Report:
    """The visit under way at that second. Earlier lines may have moved it to the day before."""
    try:
        dates = [date.fromisoformat(day) - timedelta(back) for back in (0, 1)]
    except (ValueError, OverflowError) as error:
        raise Http404 from error
    days = {stored.day: stored for stored in selection.site.days.filter(day__in=dates)}
    unexpired = [stored for stored in days.values() if stored.has_visits]
    start, end = pl.col("start").dt.epoch("s"), pl.col("end").dt.epoch("s")
    then = tables.scan(unexpired, "visits", tables.VISITS).filter(
        pl.lit(int(second)).is_between(start, end)
    )
    found = (v for v in then.collect().to_dicts() if cells.visitor_key(v["visitor"]) == visitor)
    if (visit := max(found, key=lambda visit: visit["start"], default=None)) is None:
        if dates[0] in days and not days[dates[0]].has_visits:
            return Report([], context={"has_expired": True})
        raise Http404
    steps, actions = (
        tables.scan([days[visit["day"]]], name, schema).filter(visit=visit["visit"]).collect()
        for name, schema in (("steps", tables.STEPS), ("actions", tables.ACTIONS))
    )
    table = Table(
        "visit",
        _("Step by step"),
        [_("Time"), _("Page"), _("How")],
        lambda: _step_rows(selection, steps, actions),
        limit=SHOWN_STEPS,
        note=_(
            "Back leaves no line in a log. It is inferred from the page that led to the next one."
        ),
        text_columns=3,
    )
    facts = {
        _("Began"): visit["start"],
        _("Length"): cells.duration((visit["end"] - visit["start"]).total_seconds()),
        _("Page views"): visit["hits"],
        _("Back steps"): visit["backs"],
        _("From"): cells.filter_text("referrer", visit["referrer"]),
        **{str(FILTERS[by]): cells.filter_text(by, visit[by]) for by in tables.ORIGIN if visit[by]},
        _("Visitor"): visit["visitor"],
    }
    context = {
        "facts": [(name, cells.as_text(value)) for name, value in facts.items()],
        "began": cells.reason_text(visit["began"]),
        "ended": cells.reason_text(visit["ended"]),
        "is_simulated": days[visit["day"]].is_simulated,
    }
    return Report([table], context=context)


def _step_rows(selection: Selection, steps: pl.DataFrame, actions: pl.DataFrame) -> Iterator[Row]:
    done = {
        files.ADDED: _("Added a book to the cart"),
        files.ORDERED: _("Placed an order"),
        tables.PAYWALL: _("Was offered the paid chapter"),
    }
    # An action follows the last page opened by then, and comes before any step back from it. An
    # order's own page comes after it, though in the same second.
    is_order = pl.col("page").str.contains(tables.OWN_KINDS["order"])
    times = pl.col("time") + pl.duration(microseconds=is_order.cast(pl.Int64))
    opened = steps.drop_nulls("time").select(times, "step").sort("time", maintain_order=True)
    placed = actions.sort("time", maintain_order=True).join_asof(opened, on="time")
    events = pl.concat([steps, placed], how="diagonal").sort("step", maintain_order=True)
    for event in events.iter_rows(named=True):
        if action := event["action"]:
            yield [_clock(event["time"]), "", cells.badge(done.get(action, action), "done")]
        else:
            yield [_clock(event["time"]), cells.page_link(selection, event["page"]), _how(event)]


def _how(step: dict[str, Any]) -> cells.Value:
    if step["is_back"]:
        return cells.badge(_("Back (inferred)"), "inferred")
    if step["step"] == 1:
        return _("Entry")
    return _("Jump: no earlier page led here") if step["is_jump"] else _("Link")


def _clock(time: datetime | None) -> cells.Value:
    return time and cells.Formatted(f"{timezone.localtime(time):%H:%M:%S}", time)
