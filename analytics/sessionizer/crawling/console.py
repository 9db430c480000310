"""What a person sees of a crawl."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from analytics.sessionizer.crawling.outcomes import CrawlSummary, Ending
from analytics.sessionizer.crawling.walk import OnProgress

_EXAMPLE_LENGTH = 50
_ENDINGS = {
    Ending.PAGE_LIMIT: "Stopped at --max-pages; raise it to crawl the rest.",
    Ending.INTERRUPTED: "Interrupted, so the topology is incomplete.",
    Ending.SITE_DOWN: "The site stopped answering, so the topology is incomplete.",
}


@contextmanager
def progress_bar() -> Iterator[OnProgress]:
    """Shown on standard error, and only if that is a terminal."""
    if not sys.stderr.isatty():
        yield lambda *_: None
        return
    columns = ("Crawling", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        bar = progress.add_task("", total=None)
        yield lambda fetched, known: progress.update(bar, completed=fetched, total=known)


def describe(summary: CrawlSummary) -> str:
    rows = [
        (summary.pages, "pages"),
        (summary.links, "links"),
        (summary.redirects, "redirects"),
        (sum(summary.skipped.values()), "skipped"),
        *(
            (count, f"  {reason}, such as {summary.examples[reason][:_EXAMPLE_LENGTH]}")
            for reason, count in summary.skipped.items()
        ),
    ]
    width = max(len(f"{count:,}") for count, _ in rows)
    lines = [f"{count:>{width},} {label}" for count, label in rows]
    if count := summary.links_left_out:
        lines.append(f"Links left out for want of room, which --max-pages sets: {count:,}")
    if summary.crawl_delay:
        lines.append(f"robots.txt asked for {summary.crawl_delay:g} s between requests.")
    if summary.ending in _ENDINGS:
        lines.append(_ENDINGS[summary.ending])
    return "\n".join([*lines, f"Written to {summary.folder}"])
