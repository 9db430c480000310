"""The memory of a whole site with one web and one worker process, and its pages after a restart."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from threading import Event

import psutil
from PIL import Image

from benchmarks.harness import at_most, benchmark, bookhall, row, seconds, table
from benchmarks.made_up_log import SITE, write_log
from benchmarks.made_up_shop import write_catalogue
from benchmarks.sites import Api, RunningSite, running_site
from benchmarks.visitors import BROKEN
from core.images import MAX_MEGAPIXELS

IDLE_MEGABYTES, BUSY_MEGABYTES = 550, 1000
SEARCHERS, BOOK_PAGES = 16, 50


@benchmark(books=100, large=200, lines=1000, idle_seconds=1)
def memory(
    books: int = 10_000, large: int = 100_000, lines: int = 2_000_000, idle_seconds: int = 330
) -> None:
    """Adds up the proportional set sizes (PSS) of the site's processes and a command's. Linux only.

    The site idles long enough for each frequent task to have run.
    """
    write_log(lines)
    Path("covers").mkdir()
    side = int((MAX_MEGAPIXELS * 10**6) ** 0.5)
    Image.new("RGB", (side, side), "teal").save("covers/b1.png")
    with running_site(BOOKHALL_WEB_PROCESSES="1", BOOKHALL_WORKER_PROCESSES="1") as site:
        bookhall("import_books", write_catalogue("few.csv", books))
        site.kill("mysql")  # As on any later day, it then holds only what has been asked for.
        while any(_status(site, path) != 200 for path in ("/", "/books/b1/", "/api/v1/books")):
            time.sleep(1)
        time.sleep(idle_seconds)
        table("Work", "MB", "Target")
        row(f"Idle, {books:,} books", idle := _megabytes(), at_most(idle, IDLE_MEGABYTES, "MB"))
        jobs = {
            f"Importing {large:,} books": ["import_books", str(write_catalogue("all.csv", large))],
            f"A cover of {MAX_MEGAPIXELS} megapixels": ["import_covers", "covers"],
            f"Importing and building {lines:,} lines": [
                "import_logs",
                "access.log",
                f"--site={SITE}",
            ],
        }
        for name, command in jobs.items():
            peak = _peak_megabytes(partial(bookhall, *command))
            row(name, peak, at_most(peak, BUSY_MEGABYTES, "MB"))
        table("After a restart", "Seconds to the first search", "Book pages refused", "Target")
        (site.home / "run/search-index").unlink(missing_ok=True)
        for name in ("Building the index", "From the saved index"):
            taken, refused = _restart(site)
            row(name, taken, refused, at_most(refused, 0))
            time.sleep(5)


def _status(site: RunningSite, path: str) -> int | None:
    api = Api(site)
    with suppress(*BROKEN), closing(api.connection):
        return api.ask("GET", path, None, {})[0].status
    return None


def _megabytes() -> int:
    """Of every process that this one has started."""
    total = 0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total // 10**6


def _peak_megabytes(job: Callable[[], object]) -> int:
    with ThreadPoolExecutor(1) as pool:
        running, peak = pool.submit(job), 0
        while not running.done():
            peak = max(peak, _megabytes())
            time.sleep(0.2)
        running.result()
    return peak


def _restart(site: RunningSite) -> tuple[float, int]:
    """Asks for books' pages while a crowd searches."""

    def search() -> None:
        while not found.is_set():
            if _status(site, "/books/?q=night") == 200:
                found.set()
            time.sleep(0.1)

    found = Event()
    site.kill("web")
    while _status(site, "/robots.txt") is None:
        time.sleep(0.02)
    with ThreadPoolExecutor(SEARCHERS + 1) as pool:
        for _searcher in range(SEARCHERS):
            pool.submit(search)
        waiting = pool.submit(seconds, found.wait)
        statuses = [_status(site, f"/books/b{n + 1}/") for n in range(BOOK_PAGES)]
        return waiting.result(), BOOK_PAGES - statuses.count(200)
