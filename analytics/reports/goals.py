"""How many visits reached the pages of each of a site's goals, in order."""

import polars as pl
from django.conf import settings
from django.http import HttpRequest
from django.utils.translation import gettext as _

from analytics.reports import cells, charts, queries
from analytics.reports.report import Report, Table
from analytics.reports.selection import Selection
from analytics.visits.models import Goal


def goals_report(request: HttpRequest, selection: Selection) -> Report:
    tables = [_goal_table(selection, goal) for goal in selection.site.goals.order_by("name", "pk")]
    has_expired = not all(day.has_visits for day in selection.before.days + selection.days)
    note = _("Single visits are kept for %d days, so older days are left out.") % settings.RAW_DAYS
    return Report(tables, context={"remarks": [note] if has_expired and tables else []})


def _goal_table(selection: Selection, goal: Goal) -> Table:
    counts, earlier = (_reached(days, goal.patterns) for days in (selection, selection.before))
    names = [_("Visited"), *goal.patterns]
    labels = [f"{place}. {name[-28:]}" for place, name in enumerate(names, 1)]
    return stage_table(f"goal-{goal.pk}", goal.name, names, counts, earlier, labels=labels)


def stage_table(
    key: str,
    title: str,
    names: list[str],
    counts: list[int],
    earlier: list[int],
    *,
    labels: list[str],
    note: str = "",
) -> Table:
    """A funnel. `labels` are the stages' names on its chart."""
    stages = list(zip(names, counts, [0, *counts[:-1]], earlier, strict=True))
    return Table(
        key,
        title,
        [_("Stage"), _("Visits"), _("Of the stage above"), _("Before"), _("Change")],
        lambda: (
            [name, count, cells.share(count, above), was, cells.change(count, was)]
            for name, count, above, was in stages
        ),
        chart=charts.bars(labels, charts.visits_and_before(counts, earlier), horizontal=True),
        note=note,
    )


def _reached(selection: Selection, patterns: list[str]) -> list[int]:
    """All visits, and then those that got as far as each pattern."""
    days = [day for day in selection.days if day.has_visits]
    if not (files := list(queries.files_of(days, "steps"))):
        return [0] * (len(patterns) + 1)
    steps = pl.scan_parquet(files, glob=False, hive_partitioning=False, include_file_paths="day")
    counts, reached = [sum(day.visits for day in days)], None
    for pattern in patterns:
        whole = f"^{'.*'.join(map(pl.escape_regex, pattern.removesuffix('/').split('*')))}/?$"
        found = steps.filter(pl.col("page").str.contains(whole))
        if reached is not None:
            found = found.join(reached.lazy(), ["day", "visit"]).filter(
                pl.col("step") > pl.col("at")
            )
        reached = found.group_by("day", "visit").agg(at=pl.min("step")).collect()
        counts.append(reached.height)
    return counts
