"""Log lines, stored days, and a stand-in for the workers."""

from datetime import UTC, datetime, time, timedelta

import polars as pl
from django.utils import timezone

from analytics.reports import cells
from analytics.reports.selection import Selection
from analytics.visits import chord, days, ledger, tables
from analytics.visits.models import Build, Site
from analytics.visits.services import start_build_if_due
from analytics.visits.tables import ACTIONS, STEPS, VISITS, DayTables

AGENT = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"
MIDNIGHT = datetime(2026, 3, 29, tzinfo=UTC)  # Much of Europe changes its clocks that night.


def log(site, seconds, visitor, page, referrer="-", *, method="GET", origin="", agent=AGENT):
    """Appends a request, made so many seconds after MIDNIGHT, to its day's file."""
    when = timezone.localtime(MIDNIGHT + timedelta(seconds=seconds))
    if referrer.startswith("/"):
        referrer = f"http://{site.host or 'localhost'}{referrer}"
    site.logs.mkdir(parents=True, exist_ok=True)
    file = site.logs / f"{when.date()}{origin and '.'}{origin}.log"
    status = 200 if method == "GET" else 302
    with file.open("a") as opened:
        opened.write(
            f"192.0.0.0 - {visitor} [{when:%d/%b/%Y:%H:%M:%S %z}] "
            f'"{method} {page} HTTP/1.1" {status} 9 "{referrer}" "{agent}"\n'
        )
    return file


def build_site(pk):
    """Does what beat and a worker would: one step of the site's build, if one is due."""
    start_build_if_due(Site.objects.get(pk=pk))
    Build.run(pk)


def finish_runs():
    while run := ledger.running().first():
        for part in ledger.unfinished(run):
            chord.run_part(str(run.pk), run.stage, part.number)
        chord.finish_stage(str(run.pk), run.stage)


def table(site, name):
    schema = {"visits": tables.VISITS, "steps": tables.STEPS, "actions": tables.ACTIONS}[name]
    return tables.scan(site.days.order_by("day"), name, schema).collect()


def trails(site):
    """(day of the month, trail) for each visit."""
    label = pl.when("is_back").then("<" + pl.col("page")).otherwise("page").str.join(" ")
    steps = table(site, "steps").group_by("day", "visit", maintain_order=True).agg(trail=label)
    return [(day.day, trail) for day, _visit, trail in steps.rows()]


# Days of visits written from trails, for tests that need no logs.


def tables_of(day, trails, hour=12):
    """A trail is such as "/ /books/a/ </ /books/b/ +added": `<` steps back, `+` is an action.

    `+ordered:12` names the order. A book that is added is the one last opened.

    In place of a trail, (trail, {column: value}) also sets columns of the visit.
    """
    visits, steps, actions = [], [], []
    for visit, given in enumerate(trails, 1):
        trail, columns = (given, {}) if isinstance(given, str) else given
        noon = datetime.combine(day, time(hour), UTC) + timedelta(milliseconds=visit)
        start = now = columns.get("start", noon)
        own = []
        for word in trail.split():
            if word[0] == "+":
                action, _, item = word[1:].partition(":")
                last = own[-1][2] if action == "added" else None
                actions.append((visit, now, action, item or last))
            elif word[0] == "<":
                own.append((visit, len(own) + 1, word[1:], None, True, False))
            else:
                now += timedelta(seconds=20 if own else 0)
                own.append((visit, len(own) + 1, word, now, False, not own))
        backs = sum(step[4] for step in own)
        row = (visit, f"v{visit}", start, now, len(own) - backs, backs, own[0][2], own[-1][2])
        row = (*row, "", "first_hit", "last_hit", "Direct", "", "", "Desktop", "")
        visits.append(dict(zip(VISITS, row, strict=True)) | columns)
        steps += own
    return DayTables(
        pl.DataFrame(visits, VISITS),
        pl.DataFrame(steps, STEPS, orient="row"),
        pl.DataFrame(actions, ACTIONS, orient="row"),
    )


def add_day(site, day, trails, **options):
    days.publish_days(site, [days.write_day(site, day, tables_of(day, trails), **options)])


def visit_path(site, day, number):
    """Under /analytics/."""
    visits = tables.scan(site.days.filter(day=day), "visits", VISITS).collect()
    url = cells.visit_url(Selection(site, day, day), day, visits.row(number - 1, named=True))
    return url.removeprefix("/analytics/").partition("?")[0]
