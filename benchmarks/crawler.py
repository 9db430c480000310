"""Peak memory of crawling a large site, and of loading its topology.

The site is generated as it is asked for, behind an in-process transport. Everything above the
socket is the real crawler.
"""

import math
import random
import sys
from functools import partial
from pathlib import Path

import httpx

from analytics.sessionizer import pipeline
from analytics.sessionizer.crawling.crawler import crawl
from analytics.sessionizer.crawling.options import CrawlOptions
from analytics.sessionizer.options import OUTPUT_FORMATS, Options
from benchmarks.harness import at_most, benchmark, measure, row, seeded, table

HOST = "shop.example"
BUDGET_MB = 1000
PROSE = "<p>It was the best of books, and it was read in 2 days.</p>" * 5


@benchmark(pages=50, links=200)
def crawler(pages: int = 149_265, links: int = 4_825_319, format: str = OUTPUT_FORMATS[0]) -> None:
    """Crawls a generated site and loads its topology, each in a process of its own."""
    if pages < 10 or not 2 * pages <= links <= pages * (pages - 1):
        sys.exit("Give at least 10 pages, and from 2 links a page to one for each other page.")
    if format not in OUTPUT_FORMATS:
        sys.exit(f"The format is one of {', '.join(OUTPUT_FORMATS)}.")
    table(f"{pages:,} pages, {links:,} links, {format}", "Seconds", "MB", "Target")
    for step, arguments in ((build, (pages, links, format)), (load, ())):
        program = f"from {__name__} import {step.__name__} as step; step{arguments}"
        cost = measure(sys.executable, "-c", program)
        row(step.__name__, *cost, at_most(cost.megabytes, BUDGET_MB, "MB"))


def page_name(number: int) -> str:
    return f"/books/shelf-{number % 97}/the-collected-works-volume-{number}" if number else "/"


def serve(pages: int, links: int, request: httpx.Request) -> httpx.Response:
    if request.url.path == "/robots.txt":
        return httpx.Response(404)
    number = int(request.url.path.rpartition("-")[2].strip("/") or 0)
    # A binary tree reaches every page, and the other links are random.
    targets = {child for child in (2 * number + 1, 2 * number + 2) if child < pages}
    chance = random.Random(seeded(number))
    while len(targets) < links // pages + (number < links % pages):
        if (target := chance.randrange(pages)) != number:
            targets.add(target)
    anchors = "".join(f'<a href="{page_name(target)}">A book</a> ' for target in targets)
    html = f"<!doctype html><title>Book</title>{PROSE}{anchors}"
    return httpx.Response(
        200, headers={"Content-Type": "text/html"}, stream=httpx.ByteStream(html.encode())
    )


def build(pages: int, links: int, output_format: str) -> None:
    options = CrawlOptions(
        url=f"https://{HOST}/",
        out=Path("topology"),
        output_format=output_format,
        rate=math.inf,
        max_pages=max(pages, CrawlOptions.max_pages),
    )
    summary = crawl(options, transport=httpx.MockTransport(partial(serve, pages, links)))
    if (summary.pages, summary.links) != (pages, links):
        raise RuntimeError(f"The crawl found {summary.pages} pages and {summary.links} links.")


def load() -> None:
    """A whole run with the default method, on a log too short to take any memory itself."""
    log = Path("access.log")
    log.write_text(
        "".join(
            f'192.0.2.1 - - [01/Mar/2024:12:00:0{second} +0000] "GET {page_name(second)} HTTP/1.1" '
            "200 5\n"
            for second in range(10)
        )
    )
    summary = pipeline.run_locally(
        Options(logs=(str(log),), site=HOST, out="out", topology="topology")
    )
    if summary["kept"] != 10 or summary["kept_outside_topology"]:
        raise RuntimeError("The log's pages were not found in the topology.")
