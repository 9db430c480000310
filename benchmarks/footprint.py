"""The memory of a whole site with one web and one worker process, and its pages after a restart."""

import os
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from threading import Event

import psutil
from django.conf import settings
from PIL import Image

from benchmarks.harness import at_most, benchmark, bookhall, row, seconds, table
from benchmarks.made_up_log import SITE, write_log
from benchmarks.made_up_shop import write_catalogue
from benchmarks.pages.load import wait_until_idle
from benchmarks.sites import Api, RunningSite, running_site
from benchmarks.visitors import BROKEN
from core.images import MAX_MEGAPIXELS

IDLE_MEGABYTES, BUSY_MEGABYTES = 550, 1000
# What a machine of that size chooses by itself.
ON_ONE_GIGABYTE = {
    "BOOKHALL_WEB_PROCESSES": "1",
    "BOOKHALL_WORKER_PROCESSES": "1",
    "BOOKHALL_MYSQL_MB": "64",
}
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
    with running_site(**ON_ONE_GIGABYTE) as site:
        bookhall("import_books", write_catalogue("few.csv", books))
        while any(_status(site, path) != 200 for path in ("/", "/books/b1/", "/api/v1/books")):
            time.sleep(1)
        time.sleep(idle_seconds)
        table("Work", "MB", "Target", "The largest processes")
        _report(f"Idle, {books:,} books", _megabytes(), IDLE_MEGABYTES)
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
            job = partial(_finish, command, min(idle_seconds, 65))
            _report(name, _peak_megabytes(job), BUSY_MEGABYTES)
        table("After a restart", "Seconds to the first search", "Book pages refused", "Target")
        (site.home / "run/search-index").unlink(missing_ok=True)
        for name in ("Building the index", "From the saved index"):
            taken, refused = _restart(site)
            row(name, taken, refused, at_most(refused, 0))
            time.sleep(5)


def _finish(command: list[str], settle_seconds: int) -> None:
    """With the work that it leaves to the site, such as training and indexing."""
    bookhall(*command)
    time.sleep(settle_seconds)
    wait_until_idle(Path("/"))


def _status(site: RunningSite, path: str) -> int | None:
    api = Api(site)
    with suppress(*BROKEN), closing(api.connection):
        return api.ask("GET", path, None, {})[0].status
    return None


def _report(work: str, megabytes: Counter[str], limit: int) -> None:
    largest = ", ".join(f"{name} {size}" for name, size in megabytes.most_common(4))
    row(work, megabytes.total(), at_most(megabytes.total(), limit, "MB"), largest)


def _megabytes() -> Counter[str]:
    """Of every process that this one has started, by its service's name."""
    files = settings.HOME.run.glob("*.pid")
    services, sizes = {int(file.read_text()): file.stem for file in files}, Counter[str]()
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error, ProcessLookupError):
            name = services.get(os.getsid(process.pid), "up and command")
            sizes[name] += round(process.memory_full_info().pss / 10**6)
    return sizes


def _peak_megabytes(job: Callable[[], object]) -> Counter[str]:
    with ThreadPoolExecutor(1) as pool:
        running, peak = pool.submit(job), Counter[str]()
        while not running.done():
            peak = max(peak, _megabytes(), key=Counter.total)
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
