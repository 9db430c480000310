"""Time to open each report, beside Polars computing its main figure from the visits and steps.

Run it as `python -m benchmarks.reports`. It exits with 1 if a report misses the target.
"""

import argparse
import sys
from datetime import UTC, date, datetime, timedelta
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from django.test import Client
from django.utils import timezone

from benchmarks.site import throwaway_site
from benchmarks.timing import median_seconds

TARGET_SECONDS = 1
PAGES, CHAPTERS, HITS_PER_VISIT = 100_000, 19, 5
REPEATS = 3
NAMES = pl.Series(
    f"/books/b{book}/read/{chapter}/" if chapter else f"/books/b{book}/"
    for book in range(PAGES // (CHAPTERS + 1))
    for chapter in range(CHAPTERS + 1)
)


def skewed(random: np.random.Generator, among: int, count: int) -> Any:
    """A few are common, and all turn up."""
    return (among * random.random(count) ** 3).astype(np.int64)


def made_up(day: date, hits: int) -> tuple[Any, Any]:
    """The day's tables, and the number of the page of each hit."""
    from analytics.visits.tables import ACTIONS, STEPS, VISITS, DayTables

    random, count = np.random.default_rng(day.toordinal()), hits // HITS_PER_VISIT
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
    from analytics.counters import tallies
    from analytics.counters.models import Kind, MissedSearch
    from analytics.visits import days
    from analytics.visits.models import Site

    site = Site.own()
    for day in (last - timedelta(ago) for ago in range(2 * length)):
        tables, pages = made_up(day, hits // length)
        days.publish_days(site, [days.write_day(site, day, tables)])
        noon = int(datetime(day.year, day.month, day.day, 12, tzinfo=UTC).timestamp())
        for kind, seen in ((Kind.PAGE, pages), (Kind.BOOK, pages // (CHAPTERS + 1))):
            ids, views = np.unique(seen + 1, return_counts=True)
            tallies.add_hours({(kind, day, noon): np.column_stack([ids, views, views])})
        MissedSearch.objects.bulk_create(
            MissedSearch(day=day, text=f"words {n}", raw=1, unique=1) for n in set(pages[:200])
        )
    tallies.roll_up()


def stock_the_shop() -> None:
    from analytics.counters.models import CountedPage
    from shop.catalogue.edits import Edit
    from shop.catalogue.services import save_books
    from shop.chapters.services import add_chapter
    from shop.models import Book

    pages = (CountedPage(pk=pk, path=path) for pk, path in enumerate(NAMES, 1))
    CountedPage.objects.bulk_create(pages, batch_size=5000)
    save_books([Edit(f"b{n}", {"title": f"Book {n}"}) for n in range(100)])
    book = Book.objects.get(sku="b0")
    for number in range(CHAPTERS):
        add_chapter(book, title=str(number), clean_html="<p>Text.</p>", publish_at=timezone.now())


def peers(first: date, last: date) -> dict[str, pl.LazyFrame | None]:
    """By each report's address: one figure of it, for both periods, without the totals."""
    from analytics.visits.models import Day, Site
    from analytics.visits.tables import kind_of

    days = Day.objects.filter(day__range=(first - (last - first) - timedelta(1), last))
    visits, steps = (
        pl.scan_parquet([day.folder / f"{table}.parquet" for day in days])
        for table in ("visits", "steps")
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
        f"visits/{last}/7/?": None,
    }


def owners_browser() -> Client:
    from accounts.models import Member

    client = Client(SERVER_NAME="localhost")
    client.force_login(Member.objects.create(username="o", is_staff=True, is_superuser=True))
    return client


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hits", type=int, default=10_000_000, help="in each period")
    parser.add_argument("--days", type=int, nargs="+", default=[30, 365])
    options = parser.parse_args()
    with throwaway_site():
        stock_the_shop()
        client = owners_browser()

        def open_page(address: str) -> None:
            if (status := client.get(address).status_code) != 200:
                raise SystemExit(f"{address} answered {status}")

        last, slowest = date(2024, 12, 31), 0.0
        for length in options.days:
            fill(last, length, options.hits)
            first = last - timedelta(length - 1)
            print(f"{options.hits:,} hits in {length} days, and as many before")
            for report, peer in peers(first, last).items():
                address = f"/analytics/{report}from={first}&to={last}"
                ours = median_seconds(partial(open_page, address), REPEATS)
                line = f"  /analytics/{report.rstrip('?&'):30}{ours:6.2f} s"
                if peer is not None:
                    theirs = median_seconds(peer.collect, REPEATS)
                    line += f"   Polars {theirs:5.2f} s   ratio {ours / theirs:5.2f}"
                print(line, flush=True)
                slowest = max(slowest, ours)
            last -= timedelta(2 * length)
    return int(slowest > TARGET_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
