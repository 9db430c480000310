"""Time to open each report and the findings, beside Polars working on the same visits and steps."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from django.test import Client
from django.utils import timezone

from accounts.models import Member
from analytics.counters import tallies
from analytics.counters.models import CountedPage, Kind, MissedSearch
from analytics.visits.days import publish_days, write_day
from analytics.visits.models import Day, Site
from analytics.visits.tables import ACTIONS, STEPS, VISITS, DayTables, kind_of
from benchmarks.harness import at_most, benchmark, median_seconds, row, seeded, table
from benchmarks.sites import browser, open_page, throwaway_site
from shop.catalogue.edits import Edit
from shop.catalogue.models import Book
from shop.catalogue.services import save_books
from shop.chapters.services import add_chapter

LAST_DAY = date(2024, 12, 31)
DETOURS, LINKS_FROM_A_PAGE = 20, 10
HEADINGS = "Seconds", "Polars", "Ratio", "Target"
TARGET_SECONDS = 1
PAGES, CHAPTERS, HITS_PER_VISIT = 100_000, 19, 5
REPEATS = 3
NAMES = pl.Series(
    f"/books/b{book}/read/{chapter}/" if chapter else f"/books/b{book}/"
    for book in range(PAGES // (CHAPTERS + 1))
    for chapter in range(CHAPTERS + 1)
)


@benchmark(hits=5000, days=[2])
@throwaway_site()
def reports(hits: int = 10_000_000, days: Sequence[int] = (30, 365)) -> None:
    """Opens each report over periods of these lengths, with as many hits in the period before."""
    stock_the_shop()
    client, last = owners_browser(), LAST_DAY
    for length in days:
        fill(last, length, hits)
        first = last - timedelta(length - 1)
        table(f"{hits:,} hits in {length} days", *HEADINGS)
        for report, peer in peers(first, last).items():
            time_page(client, f"/analytics/{report}from={first}&to={last}", peer)
        last -= timedelta(2 * length)


@benchmark(hits=100_000, days=[2])
@throwaway_site()
def findings(hits: int = 10_000_000, days: Sequence[int] = (30, 365)) -> None:
    """Opens findings and patterns, beside Polars counting every pair of steps in a row."""
    site, client, last = Site.own(), owners_browser(), LAST_DAY
    links = (
        pl.DataFrame({"source": NAMES, "target": NAMES.shuffle(n)})
        for n in range(LINKS_FROM_A_PAGE)
    )
    pl.concat(links).sort("source").write_parquet(site.logs / "topology/links.parquet", mkdir=True)
    for length in days:
        dates = [last - timedelta(ago) for ago in range(length)]
        written = [write_day(site, day, with_detours(day, hits // length)) for day in dates]
        publish_days(site, written)
        steps = pl.scan_parquet([day.folder / "steps.parquet" for day in written])
        page = pl.col("page").hash()
        peer = steps.group_by(page, next=page.shift(-1)).len()
        table(f"{hits:,} hits in {length} days", *HEADINGS)
        for name in ("findings", "patterns"):
            address = f"/analytics/{name}/?from={dates[-1]}&to={last}"
            time_page(client, address, peer, expect=b"/analytics/visits/2")  # An example visit.
        last -= timedelta(length)


def time_page(client: Client, address: str, peer: pl.LazyFrame | None, expect: bytes = b"") -> None:
    ours = median_seconds(partial(open_page, client, address, expect), REPEATS)
    theirs = None if peer is None else median_seconds(peer.collect, REPEATS)
    name = address.partition("from=")[0].rstrip("?&")
    row(name, ours, theirs, theirs and ours / theirs, at_most(ours, TARGET_SECONDS, "s"))


def owners_browser() -> Client:
    return browser(Member.objects.create(username="owner", is_staff=True, is_superuser=True))


def peers(first: date, last: date) -> dict[str, pl.LazyFrame | None]:
    """By each report's address: one figure of it, for both periods, without the totals."""

    days = Day.objects.filter(day__range=(first - (last - first) - timedelta(1), last))
    visits, steps = (
        pl.scan_parquet([day.folder / f"{name}.parquet" for day in days])
        for name in ("visits", "steps")
    )
    kinds = steps.select("step", kind=kind_of(Site.own(), pl.col("page")))
    return {
        "?": visits.select(pl.n_unique("visitor"), pl.sum("hits")),
        "?by=hour&": None,
        "hours/?": visits.group_by(pl.col("start").dt.truncate("1h")).len(),
        "entries/?": pl.concat(visits.group_by(page=end).len() for end in ("entry", "exit")),
        "referrers/?": visits.group_by("referrer").len(),
        "flows/?": kinds.group_by("step", "kind", next=pl.col("kind").shift(-1)).len(),
        "funnel/?": kinds.filter(kind="book").select(pl.len()),
        "chapters/?": steps.filter(pl.col("page").str.starts_with("/books/b0/"))
        .group_by("page")
        .len(),
        "searches/?": None,
        "visits/?": visits.top_k(50, by="start"),
        "visits/?through=/books/b0/&": steps.filter(page="/books/b0/"),
        "sources/?": visits.group_by("source").len(),
        "sales/?": None,
    }


def skewed(random: np.random.Generator, among: int, count: int) -> Any:
    """A few are common, and all turn up."""
    return (among * random.random(count) ** 3).astype(np.int64)


def made_up(day: date, hits: int) -> tuple[DayTables, Any]:
    """The day's tables, and the number of the page of each hit."""

    random, count = np.random.default_rng(seeded(day.toordinal())), hits // HITS_PER_VISIT
    pages = skewed(random, PAGES, hits)
    step = pl.int_range(1, pl.len() + 1).over("visit")
    seconds = pl.col("visit") * 86_000 // (count + 1) + 20 * step
    steps = pl.DataFrame({"visit": np.sort(random.integers(1, count + 1, hits))}).with_columns(
        visit=pl.col("visit").rank("dense").cast(pl.Int64)
    )
    steps = steps.with_columns(
        step=step,
        page=NAMES.gather(pages),
        time=datetime(day.year, day.month, day.day, tzinfo=UTC) + pl.duration(seconds=seconds),
        is_back=False,
        is_jump=step == 1,
    )
    visits = steps.group_by("visit", maintain_order=True).agg(
        start=pl.min("time"),
        end=pl.max("time"),
        hits=pl.len(),
        entry=pl.first("page"),
        exit=pl.last("page"),
    )
    visits = visits.with_columns(
        visitor=pl.Series(random.integers(0, 10**6, visits.height)).cast(pl.String),
        referrer=pl.Series(skewed(random, 5000, visits.height)).cast(pl.String) + ".example",
        backs=0,
        began=pl.lit("first_hit"),
        ended=pl.lit("last_hit"),
    )
    actions = pl.concat(
        visits.gather_every(every).select("visit", time="end", action=pl.lit(action))
        for action, every in (("added", 10), ("ordered", 30))
    )
    tables = ((visits, VISITS), (steps, STEPS), (actions, ACTIONS))
    return DayTables(*(rows.select(*schema).cast(schema) for rows, schema in tables)), pages


def fill(last: date, length: int, hits: int) -> None:
    """Two periods of `hits` each, since every report compares with the one before."""

    site = Site.own()
    for day in (last - timedelta(ago) for ago in range(2 * length)):
        tables, pages = made_up(day, hits // length)
        publish_days(site, [write_day(site, day, tables)])
        noon = int(datetime(day.year, day.month, day.day, 12, tzinfo=UTC).timestamp())
        for kind, seen in ((Kind.PAGE, pages), (Kind.BOOK, pages // (CHAPTERS + 1))):
            ids, views = np.unique(seen + 1, return_counts=True)
            tallies.add_hours({(kind, day, noon): np.column_stack([ids, views, views])})
        MissedSearch.objects.bulk_create(
            MissedSearch(day=day, text=f"words {n}", raw=1, unique=1) for n in set(pages[:200])
        )
    tallies.roll_up()


def stock_the_shop() -> None:

    pages = (CountedPage(pk=pk, path=path) for pk, path in enumerate(NAMES, 1))
    CountedPage.objects.bulk_create(pages, batch_size=5000)
    save_books([Edit(f"b{n}", {"title": f"Book {n}"}) for n in range(100)])
    book = Book.objects.get(sku="b0")
    for number in range(CHAPTERS):
        add_chapter(book, title=str(number), clean_html="<p>Text.</p>", publish_at=timezone.now())


def with_detours(day: date, hits: int) -> DayTables:
    """So that there are findings to check against the topology and to describe."""
    tables = made_up(day, hits)[0]
    visit, step, book = pl.col("visit"), pl.col("step"), pl.col("visit") // 20 % DETOURS
    page = (
        pl.when(step == 2, visit % 4 == 0)
        .then(pl.lit("/books/"))
        .when(step.is_in([1, 3]), visit % 20 == 0)
        .then(pl.format("/books/b{}/", 1000 * step + book))
        .otherwise("page")
    )
    return replace(tables, steps=tables.steps.with_columns(page=page))
