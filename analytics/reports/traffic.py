"""The reports that any site has: hours, entries and exits, and flows."""

import polars as pl
from django.http import HttpRequest
from django.utils import timezone
from django.utils.dates import WEEKDAYS_ABBR
from django.utils.translation import gettext as _

from analytics.reports import cells, charts, queries, timeline
from analytics.reports.report import MIN_VISITS, TOP, Chart, Figure, Report, Table
from analytics.reports.selection import Selection
from analytics.visits.summaries import FLOW_STEPS, LEFT, ROUTE_SEPARATOR
from analytics.visits.tables import OTHER

HOURS = [f"{hour:02}:00" for hour in range(24)]

CHARTED_KINDS = 8
MOVE = ["step", "kind", "next"]


def hours_report(request: HttpRequest, selection: Selection) -> Report:
    now, before = queries.hourly_totals(selection), queries.hourly_totals(selection.before)
    interval = timeline.chosen_interval(request, selection, hourly_days=7)
    week = _by_weekday(now)
    visits, earlier = (
        [sum(hour) for hour in zip(*w, strict=True)] for w in (week, _by_weekday(before))
    )
    series = charts.visits_and_before(visits, earlier)
    by_hour = Table(
        "hours",
        _("Visits by hour of the day"),
        [_("Hour"), _("Visits"), _("Before")],
        lambda: zip(HOURS, visits, earlier, strict=True),
        chart=charts.bars(HOURS, series),
        note=_("A visit counts in the hour in which it began, by the clock of %s.")
        % timezone.get_current_timezone_name(),
        is_folded=True,
    )
    days = [str(name) for name in WEEKDAYS_ABBR.values()]
    by_weekday = Table(
        "weekdays",
        _("Visits by weekday and hour"),
        [_("Hour"), *days],
        lambda: zip(HOURS, *week, strict=True),
        chart=charts.heat_map(HOURS, days, week),
        note=_("The stronger the colour, the more visits."),
        is_folded=True,
    )
    return Report(
        [timeline.visits_over_time(selection, interval, now, before), by_hour, by_weekday],
        [
            Figure.count(label, queries.grand_totals(now)[name], queries.grand_totals(before)[name])
            for name, label in (("visits", _("Visits")), ("hits", _("Page views")))
        ],
        _busiest_hour(visits) if selection.site.is_own else [],
        timeline.interval_choices(selection, interval),
    )


def _by_weekday(by_hour: pl.DataFrame) -> list[list[int]]:
    week = [[0] * 24 for _day in WEEKDAYS_ABBR]
    slots = by_hour.group_by(day=pl.col("time").dt.weekday() - 1, hour=pl.col("time").dt.hour())
    for day, hour, visits in slots.agg(pl.sum("visits")).rows():
        week[day][hour] = visits
    return week


def _busiest_hour(visits: list[int]) -> list[str]:
    """Weekdays get no such advice, since 30 days hold five of some and four of the others."""
    if max(visits) < MIN_VISITS:
        return []
    advice = _("The busiest hour begins at %s. Publish chapters and news shortly before it.")
    return [advice % HOURS[visits.index(max(visits))]]


def entries_report(request: HttpRequest, selection: Selection) -> Report:
    entries = queries.ranked_with_before(selection, "entries", "visits", "bounces")
    exits = queries.ranked_with_before(selection, "exits", "visits", "views").filter(
        pl.col("visits") + pl.col("before") > 0
    )
    tables = [
        Table(
            "entries",
            _("Entry pages"),
            [_("Page"), _("Visits"), _("Before"), _("Change"), _("Bounced")],
            lambda: (
                [
                    cells.filter_link(selection, "entry", name),
                    n,
                    was,
                    cells.change(n, was),
                    cells.share(left, n),
                ]
                for name, n, left, was in entries.iter_rows()
            ),
            limit=TOP,
            note=_("Where visits began. A bounce saw that one page and did nothing else."),
        ),
        Table(
            "exits",
            _("Exit pages"),
            [_("Page"), _("Visits"), _("Before"), _("Change"), _("Exit rate")],
            lambda: (
                [
                    cells.filter_link(selection, "exit", name),
                    n,
                    was,
                    cells.change(n, was),
                    cells.share(n, seen),
                ]
                for name, n, seen, was in exits.iter_rows()
            ),
            limit=TOP,
            note=_("Where visits ended. The exit rate is their share of the page’s openings."),
        ),
    ]
    return Report(tables, advice=_worst_entry(entries))


def _worst_entry(entries: pl.DataFrame) -> list[str]:
    """The page that loses most visits beyond what the site's usual rate would."""
    usual = pl.sum("bounces") / pl.sum("visits")
    rated = entries.with_columns(excess=pl.col("bounces") - usual * pl.col("visits"))
    # Two standard deviations, and at least ten points.
    is_clear = pl.col("excess") > pl.max_horizontal(pl.col("visits").sqrt(), pl.col("visits") / 10)
    worst = rated.drop_nulls("name").filter(pl.col("visits") >= MIN_VISITS, is_clear)
    return [
        _("%(share)s of visits that begin at %(page)s go no further. Give it a clear next step.")
        % {"share": cells.share(bounces, visits).text, "page": cells.page(name).text}
        for name, visits, bounces, *_rest in worst.top_k(1, by="excess").rows()
    ]


def flows_report(request: HttpRequest, selection: Selection) -> Report:
    moves = _moves(selection)
    both = moves.join(_moves(selection.before), on=MOVE, how="left", maintain_order="left")
    routes = queries.ranked_with_before(selection, "routes", "visits")
    visits = int(routes["visits"].sum())
    flow = Table(
        "flows",
        _("The first %d pages of a visit") % FLOW_STEPS,
        [_("From"), _("To"), _("At step"), _("Visits"), _("Before")],
        lambda: (
            [cells.kind_name(kind), cells.kind_name(to), step, count, was]
            for step, kind, to, count, was in both.fill_null(0).iter_rows()
        ),
        limit=1000,
        chart=_flow_chart(moves) if moves.height else None,
        note=_("Each band is as wide as the visits that took it. A step Back counts as a step."),
        text_columns=2,
        is_folded=True,
    )
    commonest = Table(
        "routes",
        _("Most common routes"),
        [_("Route"), _("Visits"), _("Share"), _("Before"), _("Change")],
        lambda: (
            [_route(name), count, cells.share(count, visits), was, cells.change(count, was)]
            for name, count, was in routes.iter_rows()
        ),
        limit=TOP,
        note=_("How visits began. Pages of one kind in a row count once."),
    )
    return Report([flow, commonest])


def _moves(selection: Selection) -> pl.DataFrame:
    found = queries.scan(selection.days, "flows")
    if found is None:
        return pl.DataFrame(schema={"step": int, "kind": str, "next": str, "visits": int})
    moves = found.group_by(MOVE).agg(pl.sum("visits"))
    return moves.sort("step", -pl.col("visits"), "kind", "next").collect()


def _route(name: str | None) -> str:
    return (
        _("(rarer routes)")
        if name is None
        else " → ".join(map(cells.kind_name, name.split(ROUTE_SEPARATOR)))
    )


def _flow_chart(moves: pl.DataFrame) -> Chart:
    sizes = moves.group_by("kind").agg(pl.sum("visits")).sort(-pl.col("visits"), "kind")
    drawn = [*sizes["kind"][:CHARTED_KINDS], LEFT]
    merged = moves.with_columns(
        pl.when(pl.col(end).is_in(drawn)).then(end).otherwise(pl.lit(OTHER)) for end in MOVE[1:]
    )
    nodes: dict[tuple[int, str], int] = {}
    links = [
        (
            nodes.setdefault((step, kind), len(nodes)),
            nodes.setdefault((step + 1, to), len(nodes)),
            n,
        )
        for step, kind, to, n in merged.group_by(MOVE, maintain_order=True).sum().rows()
    ]
    ends = [place for (_step, kind), place in nodes.items() if kind == LEFT]
    return charts.flow([cells.kind_name(kind) for _step, kind in nodes], links, ends)
