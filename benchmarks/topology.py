"""Peak memory of crawling a site of the reference size, and of loading its topology.

    python -m benchmarks.topology [--pages N --links N] [--format csv]

The site is generated as it is asked for, behind an in-process transport. Everything above the
socket is the real crawler. Each step has a process of its own.
"""

import math
import multiprocessing
import random
import resource
import sys
import time
from argparse import ArgumentParser
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from analytics.sessionizer import pipeline
from analytics.sessionizer.crawling.crawler import crawl
from analytics.sessionizer.crawling.options import CrawlOptions
from analytics.sessionizer.options import OUTPUT_FORMATS, Options

HOST = "shop.example"
REFERENCE_PAGES = 149_265
REFERENCE_LINKS = 4_825_319
BUDGET_MB = 1000

_PROSE = "<p>It was the best of books, and it was read in 2 days.</p>" * 5


def page_name(number: int) -> str:
    return f"/books/shelf-{number % 97}/the-collected-works-volume-{number}" if number else "/"


def serve(pages: int, links: int, request: httpx.Request) -> httpx.Response:
    if request.url.path == "/robots.txt":
        return httpx.Response(404)
    number = int(request.url.path.rpartition("-")[2].strip("/") or 0)
    # A binary tree reaches every page, and the other links are random.
    targets = {child for child in (2 * number + 1, 2 * number + 2) if child < pages}
    chance = random.Random(number)
    while len(targets) < links // pages + (number < links % pages):
        if (target := chance.randrange(pages)) != number:
            targets.add(target)
    anchors = "".join(f'<a href="{page_name(target)}">A book</a> ' for target in targets)
    html = f"<!doctype html><title>Book</title>{_PROSE}{anchors}"
    return httpx.Response(
        200, headers={"Content-Type": "text/html"}, stream=httpx.ByteStream(html.encode())
    )


def build(folder: Path, pages: int, links: int, output_format: str) -> None:
    options = CrawlOptions(
        url=f"https://{HOST}/",
        out=folder / "topology",
        output_format=output_format,
        rate=math.inf,
        max_pages=max(pages, CrawlOptions.max_pages),
    )
    summary = crawl(options, transport=httpx.MockTransport(partial(serve, pages, links)))
    if (summary.pages, summary.links) != (pages, links):
        raise RuntimeError(f"The crawl found {summary.pages} pages and {summary.links} links.")


def load(folder: Path) -> None:
    """A whole run with the default method, on a log too short to take any memory itself."""
    log = folder / "access.log"
    log.write_text(
        "".join(
            f'192.0.2.1 - - [01/Mar/2024:12:00:0{second} +0000] "GET {page_name(second)} HTTP/1.1" '
            "200 5\n"
            for second in range(10)
        )
    )
    summary = pipeline.run_locally(
        Options(
            logs=(str(log),), site=HOST, out=str(folder / "out"), topology=str(folder / "topology")
        )
    )
    if summary["kept"] != 10 or summary["kept_outside_topology"]:
        raise RuntimeError("The log's pages were not found in the topology.")


def measure(step: Callable[[], None]) -> tuple[float, float]:
    """Seconds, and this process's peak resident MB."""
    started = time.perf_counter()
    step()
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
    return time.perf_counter() - started, peak / 1e6


def main() -> int:
    parser = ArgumentParser(description="Peak memory of crawling a site and loading its topology.")
    parser.add_argument("--pages", type=int, default=REFERENCE_PAGES)
    parser.add_argument("--links", type=int, default=REFERENCE_LINKS)
    parser.add_argument("--format", choices=OUTPUT_FORMATS, default=OUTPUT_FORMATS[0])
    arguments = parser.parse_args()
    pages, links = arguments.pages, arguments.links
    if pages < 10 or not 2 * pages <= links <= pages * (pages - 1):
        parser.error("give at least 10 pages, and from 2 links a page to one for each other page")
    print(f"{pages:,} pages, {links:,} links, {arguments.format}")
    peaks = []
    with TemporaryDirectory() as folder:
        steps = {
            "crawl": partial(build, Path(folder), pages, links, arguments.format),
            "load": partial(load, Path(folder)),
        }
        for name, step in steps.items():
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                seconds, peak = process.submit(measure, step).result()
            print(f"{name:<6}{seconds:7.1f} s{peak:7.0f} MB of {BUDGET_MB}", flush=True)
            peaks.append(peak)
    return int(max(peaks) > BUDGET_MB)


if __name__ == "__main__":
    sys.exit(main())
