"""How right the mining is on Wikispeedia, and how fast its pages open over 10 million hits.

Run it as `python -m benchmarks.mining`. It exits with 1 if a page misses the target.
"""

import argparse
import sys
from dataclasses import replace
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from benchmarks.accuracy import WIKISPEEDIA
from benchmarks.reports import NAMES, REPEATS, TARGET_SECONDS, made_up, owners_browser
from benchmarks.site import throwaway_site
from benchmarks.timing import median_seconds

DETOURS, LINKS_FROM_A_PAGE = 20, 10


def with_detours(day: date, hits: int) -> Any:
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


def write_topology(folder: Path) -> None:
    folder.mkdir(parents=True)
    links = pl.concat(
        pl.DataFrame({"source": NAMES, "target": NAMES.shuffle(seed)})
        for seed in range(LINKS_FROM_A_PAGE)
    )
    links.sort("source").write_parquet(folder / "links.parquet")


def time_pages(hits: int, lengths: list[int]) -> float:
    """Beside Polars counting every pair of steps in a row. Gives the slowest time."""
    from analytics.visits import days
    from analytics.visits.models import Site

    site, client = Site.own(), owners_browser()
    write_topology(site.logs / "topology")

    def open_page(address: str) -> None:
        response = client.get(address)
        if response.status_code != 200 or b"/analytics/visits/2" not in response.content:
            raise SystemExit(f"{address} answered {response.status_code}, with no example visit")

    last, slowest = date(2024, 12, 31), 0.0
    for length in lengths:
        dates = [last - timedelta(ago) for ago in range(length)]
        written = [days.write_day(site, day, with_detours(day, hits // length)) for day in dates]
        days.publish_days(site, written)
        steps = pl.scan_parquet([day.folder / "steps.parquet" for day in written])
        page = pl.col("page").hash()
        theirs = median_seconds(steps.group_by(page, next=page.shift(-1)).len().collect, REPEATS)
        print(f"{hits:,} hits in {length} days; Polars counts their steps in {theirs:.2f} s")
        for name in ("findings", "patterns"):
            address = f"/analytics/{name}/?from={dates[-1]}&to={last}"
            ours = median_seconds(partial(open_page, address), REPEATS)
            print(f"  /analytics/{name}/ {ours:6.2f} s   ratio {ours / theirs:5.2f}", flush=True)
            slowest = max(slowest, ours)
        last -= timedelta(length)
    return slowest


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["accuracy", "speed"])
    parser.add_argument("--hits", type=int, default=10_000_000)
    parser.add_argument("--days", type=int, nargs="+", default=[30, 365])
    options = parser.parse_args()
    with throwaway_site():
        if options.only != "speed" and WIKISPEEDIA.is_dir():
            from benchmarks.mining_accuracy import print_accuracy  # Imports models.

            print_accuracy()
        elif options.only != "speed":
            print(f"Accuracy skipped: the data is not at {WIKISPEEDIA}.")
        if options.only == "accuracy":
            return 0
        return int(time_pages(options.hits, options.days) > TARGET_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
