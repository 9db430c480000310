"""Crawls a site and writes its topology."""

import asyncio
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from tempfile import TemporaryFile

import httpx

from analytics.sessionizer.crawling.addresses import Site
from analytics.sessionizer.crawling.fetching import Fetcher
from analytics.sessionizer.crawling.options import CrawlOptions
from analytics.sessionizer.crawling.outcomes import CrawlSummary, Ending
from analytics.sessionizer.crawling.saving import holds_topology, save_topology
from analytics.sessionizer.crawling.walk import OnProgress, Walk
from analytics.sessionizer.errors import SessionizerError

_STOP_CHECK_SECONDS = 0.1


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
    walk = Walk(site, Fetcher(site, options, transport), options)
    stop = threading.Event()
    # In a thread, so that Ctrl-C cannot land halfway through recording a page, and so that the
    # caller may have an event loop of its own, as a notebook does.
    with ThreadPoolExecutor(1) as thread:
        try:
            walking = thread.submit(asyncio.run, _walk_until(stop, walk, transport, on_progress))
            # A signal may go to any thread, and Python acts on it only when this one wakes.
            while not walking.done():
                wait([walking], timeout=_STOP_CHECK_SECONDS)
            ending = walking.result()
        except KeyboardInterrupt:
            ending = Ending.INTERRUPTED
        finally:
            stop.set()
    graph = walk.graph
    if not graph.words:
        raise KeyboardInterrupt
    folder = out / "partial" if ending.is_cut_short and holds_topology(out) else out
    pages, links = save_topology(graph, folder, options.output_format)
    return CrawlSummary(
        folder=folder,
        ending=ending,
        pages=pages,
        links=links,
        redirects=len(graph.redirects),
        skipped=dict(Counter(graph.skipped.values()).most_common()),
        examples={why: graph.addresses[number] for number, why in reversed(graph.skipped.items())},
        links_left_out=graph.links_left_out,
        crawl_delay=walk.crawl_delay,
    )


async def _walk_until(
    stop: threading.Event, walk: Walk, transport: httpx.AsyncBaseTransport, on_progress: OnProgress
) -> Ending:
    async with transport:
        walking = asyncio.create_task(walk.run(on_progress))
        while not walking.done():
            if stop.is_set():
                walking.cancel()
            await asyncio.wait([walking], timeout=_STOP_CHECK_SECONDS)
        return Ending.INTERRUPTED if walking.cancelled() else walking.result()


def _writable_folder(out: Path) -> Path:
    """Tried before the crawl, which may take hours."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=out).close()
    except OSError as error:
        raise SessionizerError(f"Cannot write to the folder {out}: {error.strerror}.") from error
    return out
