"""Crawls a site and writes its topology. `crawl` is the entry point."""

import asyncio
import re
import threading
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryFile
from urllib.parse import quote

import httpx
import numpy as np
import polars as pl

from analytics.sessionizer.crawling.addresses import Site
from analytics.sessionizer.crawling.fetcher import (
    OUTAGES,
    Answer,
    Body,
    Failure,
    Fetcher,
    Redirect,
    Skip,
    read_robots,
)
from analytics.sessionizer.crawling.frontier import Frontier, SiteGraph, Step
from analytics.sessionizer.crawling.options import CrawlOptions
from analytics.sessionizer.crawling.parser import Page, parse_page
from analytics.sessionizer.errors import SessionizerError
from analytics.sessionizer.options import OUTPUT_FORMATS
from analytics.sessionizer.workspace import atomic_path, keep_one_format

# Called with how many addresses have been fetched, and how many are known to need fetching.
OnProgress = Callable[[int, int], None]

_MIN_ADDRESSES = 1_000_000
_OUTAGES_BEFORE_CHECK = 10

_STOP_CHECK_SECONDS = 0.1

_TRAILING_SPACE = re.compile(r"\s\Z")
_NOWHERE = -1


class Ending(StrEnum):
    COMPLETE = "complete"
    PAGE_LIMIT = "page limit"
    INTERRUPTED = "interrupted"
    SITE_DOWN = "site down"

    @property
    def is_cut_short(self) -> bool:
        return self in (Ending.INTERRUPTED, Ending.SITE_DOWN)


@dataclass(frozen=True, kw_only=True)
class CrawlSummary:
    folder: Path
    ending: Ending
    pages: int
    links: int
    redirects: int
    skipped: dict[Skip, int]
    examples: dict[Skip, str]
    links_left_out: int  # Because the crawl had no room for more addresses.
    crawl_delay: float


def crawl(
    options: CrawlOptions,
    on_progress: OnProgress = lambda *_: None,
    *,
    transport: httpx.AsyncBaseTransport | None = None,
) -> CrawlSummary:
    """Write `pages` and `links`. Raises SessionizerError if there is nothing to write.

    Ctrl-C ends the crawl early with what it has, unless that is nothing.
    """
    site = Site(options.url)
    out = _writable_folder(Path(options.out))
    transport = transport or httpx.AsyncHTTPTransport(
        limits=httpx.Limits(max_connections=options.concurrency + 1)
    )
    crawler = Crawler(site, Fetcher(site, options, transport), options)
    stop = threading.Event()
    # In a thread, so that Ctrl-C cannot land halfway through recording a page, and so that the
    # caller may have an event loop of its own, as a notebook does.
    with ThreadPoolExecutor(1) as thread:
        try:
            task = thread.submit(asyncio.run, _run_until(stop, crawler, transport, on_progress))
            # A signal may go to any thread, and Python acts on it only when this one wakes.
            while not task.done():
                wait([task], timeout=_STOP_CHECK_SECONDS)
            ending = task.result()
        except KeyboardInterrupt:
            ending = Ending.INTERRUPTED
        finally:
            stop.set()
    graph = crawler.graph
    if not graph.words:
        raise KeyboardInterrupt
    # An incomplete crawl does not replace an earlier topology.
    has_topology = any((out / f"pages.{kind}").exists() for kind in OUTPUT_FORMATS)
    folder = out / "partial" if ending.is_cut_short and has_topology else out
    pages, links = _save_topology(graph, folder, options.output_format)
    return CrawlSummary(
        folder=folder,
        ending=ending,
        pages=pages,
        links=links,
        redirects=len(graph.redirects),
        skipped=dict(Counter(graph.skipped.values()).most_common()),
        examples={why: graph.addresses[number] for number, why in reversed(graph.skipped.items())},
        links_left_out=graph.links_left_out,
        crawl_delay=crawler.crawl_delay,
    )


def _writable_folder(out: Path) -> Path:
    """Checked before the crawl, which may take hours."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=out).close()
    except OSError as error:
        raise SessionizerError(f"Cannot write to the folder {out}: {error.strerror}.") from error
    return out


class Crawler:
    """Fetches pages and follows their links. If cancelled, `graph` holds all that was read."""

    def __init__(self, site: Site, fetcher: Fetcher, options: CrawlOptions) -> None:
        self.graph = SiteGraph(options.keep_query, max(_MIN_ADDRESSES, 5 * options.max_pages))
        self.crawl_delay = 0.0
        self._site, self._fetcher, self._options = site, fetcher, options
        self._fetched = self._outages_in_a_row = 0
        self._first_page: str | None = None
        self._last_failure: Failure | None = None

    async def run(self, on_progress: OnProgress) -> Ending:
        robots = await read_robots(self._site, self._fetcher)
        self.crawl_delay = robots.delay
        self._fetcher.slow_to(robots.delay)
        frontier = Frontier(self.graph, robots, self._options)
        frontier.start_at(self.graph.number(self._site.start) or 0)
        running: dict[asyncio.Task[Answer], Step] = {}
        try:
            while True:
                while self._has_room(len(running)) and (step := frontier.take(running.values())):
                    address = self.graph.addresses[step.number]
                    running[asyncio.create_task(self._fetcher.fetch(address))] = step
                known = self._fetched + len(running) + len(frontier)
                on_progress(self._fetched, min(known, self._options.max_pages))
                if await self._is_site_down(is_last_chance=not running):
                    return Ending.SITE_DOWN
                if not running:
                    break
                await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
                for task in [task for task in running if task.done()]:
                    self._record(running.pop(task), task.result(), frontier)
        finally:
            for task in running:
                task.cancel()
            await asyncio.gather(*running, return_exceptions=True)
        if not self.graph.words:
            cause = self._last_failure or next(iter(self.graph.skipped.values()))
            raise SessionizerError(
                f"Nothing to crawl: {self._site.url(self._site.start)} was {cause}."
            )
        return Ending.PAGE_LIMIT if frontier else Ending.COMPLETE

    def _has_room(self, running: int) -> bool:
        options = self._options
        return running < min(options.concurrency, options.max_pages - self._fetched)

    async def _is_site_down(self, is_last_chance: bool) -> bool:
        """Tell a few broken pages from a broken site, by asking for a page that did work."""
        enough = 1 if is_last_chance else _OUTAGES_BEFORE_CHECK
        if self._first_page is None or self._outages_in_a_row < enough:
            return False
        self._outages_in_a_row = 0
        return _is_outage(await self._fetcher.fetch(self._first_page))

    def _record(self, step: Step, answer: Answer, frontier: Frontier) -> None:
        address = self.graph.addresses[step.number]
        del self.graph.skipped[step.number]
        self._outages_in_a_row = self._outages_in_a_row + 1 if _is_outage(answer) else 0
        self._fetched += not isinstance(answer, Redirect)
        match parse_page(answer, self._site, address) if isinstance(answer, Body) else answer:
            case Page() as page:
                self._first_page = self._first_page or address
                self._record_page(step, page, frontier)
            case Redirect(location):
                self._record_redirect(step, location, frontier)
            case Failure() as failure:
                self._record_failure(step, failure)
                frontier.record_result(step.number, has_new_links=False)

    def _record_page(self, step: Step, page: Page, frontier: Frontier) -> None:
        targets = []
        for address, may_follow in page.links.items():
            if (number := self.graph.number(address)) is not None:
                targets.append(number)
                frontier.add_link(step, number, may_follow)
        frontier.record_result(step.number, self.graph.add_page(step.number, page.words, targets))

    def _record_redirect(self, step: Step, location: str, frontier: Frontier) -> None:
        address = self.graph.addresses[step.number]
        url = self._site.url(address)
        target = self._site.address(location, url)
        # The same address at https or `www.` is a move to where this crawl may not go.
        is_moved = target == address and "//" in location and not location.startswith(url)
        if target is None or is_moved:
            self._record_failure(step, Failure(Skip.OFF_SITE, f"to {location}"))
        elif (number := self.graph.number(target)) is not None:
            frontier.add_redirect(step, number)

    def _record_failure(self, step: Step, failure: Failure) -> None:
        self.graph.skipped[step.number] = failure.reason
        self._last_failure = failure


def _is_outage(answer: Answer) -> bool:
    return isinstance(answer, Failure) and answer.reason in OUTAGES


async def _run_until(
    stop: threading.Event,
    crawler: Crawler,
    transport: httpx.AsyncBaseTransport,
    on_progress: OnProgress,
) -> Ending:
    async with transport:
        task = asyncio.create_task(crawler.run(on_progress))
        while not task.done():
            if stop.is_set():
                task.cancel()
            await asyncio.wait([task], timeout=_STOP_CHECK_SECONDS)
        return Ending.INTERRUPTED if task.cancelled() else task.result()


def _save_topology(graph: SiteGraph, folder: Path, output_format: str) -> tuple[int, int]:
    """Replace the folder's tables once both are written. Returns the numbers of pages and links."""
    pages, links = _tables(graph)
    tables = {"pages": pages, "links": links}
    try:
        with ExitStack() as renames:
            for name, table in tables.items():
                temporary = renames.enter_context(atomic_path(folder / f"{name}.{output_format}"))
                (table.write_csv if output_format == "csv" else table.write_parquet)(temporary)
        keep_one_format(folder, tables, output_format)
    except (OSError, pl.exceptions.PolarsError) as error:
        raise SessionizerError(f"Cannot write to {folder}: {error}.") from error
    return pages.height, links.height


def _tables(graph: SiteGraph) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Sorted by name, so that the result does not depend on the order of the responses."""
    in_order = sorted(graph.pages)
    # A trailing space stays encoded, because a topology's cells are trimmed and then decoded.
    names = pl.Series([_TRAILING_SPACE.sub(lambda end: quote(end[0]), name) for name in in_order])
    rank = {graph.pages[name]: position for position, name in enumerate(in_order)}
    landings = map(graph.landing_page, range(len(graph.addresses)))
    lands_on = np.fromiter(
        (_NOWHERE if page is None else rank[page] for page in landings), np.int32
    )

    read = sorted(graph.words, key=rank.__getitem__)
    targets = []
    for page in read:
        linked = np.unique(lands_on[np.asarray(graph.links[page])])
        targets.append(linked[(linked != _NOWHERE) & (linked != rank[page])])
    sources = np.array([rank[page] for page in read], np.int32)
    pages = {"page": names.gather(sources), "words": [graph.words[page] for page in read]}
    links = {
        "source": names.gather(sources.repeat([len(linked) for linked in targets])),
        "target": names.gather(np.concatenate(targets)),
    }
    return pl.DataFrame(pages), pl.DataFrame(links)
