"""The loop that fetches pages and follows their links."""

import asyncio
from collections.abc import Callable

from analytics.sessionizer.crawling.addresses import Site
from analytics.sessionizer.crawling.fetching import Fetcher
from analytics.sessionizer.crawling.frontier import Frontier, Step
from analytics.sessionizer.crawling.graph import SiteGraph
from analytics.sessionizer.crawling.options import CrawlOptions
from analytics.sessionizer.crawling.outcomes import (
    OUTAGES,
    Answer,
    Body,
    Ending,
    Failure,
    Redirect,
    Skip,
)
from analytics.sessionizer.crawling.reading import Page, read_page
from analytics.sessionizer.crawling.robots import read_robots
from analytics.sessionizer.errors import SessionizerError

# Told how many addresses have been fetched, and how many are known to need fetching.
OnProgress = Callable[[int, int], None]

_MIN_ADDRESSES = 1_000_000
_OUTAGES_BEFORE_CHECK = 10


class Walk:
    """May be cancelled at any moment: `graph` then holds all that was read."""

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
        match read_page(answer, self._site, address) if isinstance(answer, Body) else answer:
            case Page() as page:
                self._first_page = self._first_page or address
                self._record_page(step, page, frontier)
            case Redirect(location):
                self._record_redirect(step, location, frontier)
            case Failure() as failure:
                self._record_failure(step, failure)
                frontier.note_yield(step.number, has_new_links=False)

    def _record_page(self, step: Step, page: Page, frontier: Frontier) -> None:
        targets = []
        for address, may_follow in page.links.items():
            if (number := self.graph.number(address)) is not None:
                targets.append(number)
                frontier.add_link(step, number, may_follow)
        frontier.note_yield(step.number, self.graph.add_page(step.number, page.words, targets))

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
