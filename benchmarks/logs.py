"""The site's own access log, and importing another site's log."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import cast

from django.conf import settings
from django.http import HttpResponse
from django.test import RequestFactory
from django.urls import resolve

from analytics.logs import collector, queue
from analytics.logs.middleware import AccessLogMiddleware
from analytics.logs.sender import sender
from benchmarks.harness import at_most, benchmark, bookhall, cost_table, row, seconds, table
from benchmarks.made_up_log import SITE, write_log
from benchmarks.sites import browser, throwaway_site
from core.redis.client import redis

TARGET_MS = 0.1
PEER_REQUESTS, BATCH_LINES = 200, 1000
AGENT = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0"


@benchmark(requests=50, lines=BATCH_LINES)
@throwaway_site()
def access_log(requests: int = 5000, lines: int = 90_000) -> None:
    """The processor time that logging costs a request, and how fast the collector files lines."""
    measure_pages(requests)
    measure_collector(lines)


def cpu_ms_each(work: Callable[[], object], count: int) -> float:
    return 1000 * seconds(work, time.process_time) / count


def measure_pages(count: int) -> None:
    """Visits of five pages. Every page and referrer is new, so that no cache of paths helps."""

    settings.ACCESS_LOG_THREAD = False
    page = HttpResponse("<!doctype html>" + "x" * 20_000, headers={"Content-Length": "20015"})
    middleware, requests = AccessLogMiddleware(lambda request: page), []
    for n in range(count):
        headers = {"User-Agent": AGENT, "Referer": f"http://localhost/books/before-{n}/"}
        address = f"10.0.{n // 5 // 256}.{n // 5 % 256}"
        requests.append(RequestFactory().get(f"/books/b{n}/", headers=headers, REMOTE_ADDR=address))
        requests[-1].resolver_match = resolve(requests[-1].path)
    noting = cpu_ms_each(lambda: [middleware(request) for request in requests], count)
    sending = cpu_ms_each(sender.flush, count)
    assert collector.drain() == count
    (client := browser()).get("/tags/")
    peer = cpu_ms_each(lambda: [client.get("/tags/") for _ in range(PEER_REQUESTS)], PEER_REQUESTS)
    total = noting + sending
    table("In the page, CPU ms", "In the thread", "An empty page", "Share of that", "Target")
    row(noting, sending, peer, f"{total / peer:.1%}", at_most(total, TARGET_MS, "ms"))


def measure_collector(lines: int) -> None:
    line = f'10.0.0.0 - v [01/Mar/2026:12:00:00 +0000] "GET / HTTP/1.1" 200 5 "-" "{AGENT}"'

    def unacknowledged() -> None:
        with Path("peer.log").open("wb") as file:
            while batch := redis().lpop(queue.LINES.name(), queue.BATCH_LINES):
                file.write(b"\n".join(cast(list[bytes], batch)))

    def rate(work: Callable[[], object]) -> float:
        batches = [[line] * BATCH_LINES] * max(lines // BATCH_LINES, 1)
        return sum(queue.offer("a.example", batch) for batch in batches) / seconds(work)

    ours, peer = rate(collector.drain), rate(unacknowledged)
    table("The collector, lines/s", "A bare LPOP and write", "Ratio")
    row(ours, peer, ours / peer)


@benchmark(lines=5000)
@throwaway_site()
def import_logs(lines: int = 4_000_000) -> None:
    """Imports a log twice without building its visits, beside sessionizing it with one worker."""
    write_log(lines)
    log = ["access.log", f"--site={SITE}"]
    costs = {
        "sessionize": bookhall("sessionize", *log, "--out=out", "--workers=1"),
        "import, all new": bookhall("import_logs", "--no-visits", *log),
        "import, all seen": bookhall("import_logs", "--no-visits", *log),
    }
    cost_table(f"{lines:,} lines", costs, "sessionize")
