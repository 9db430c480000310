"""What logging costs a page, and how fast the collector files lines.

Run it as `python -m benchmarks.access_log`.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import cast

from django.conf import settings
from django.http import HttpResponse
from django.test import Client, RequestFactory
from django.urls import resolve

from benchmarks.site import throwaway_site
from benchmarks.timing import seconds

TARGET_MS = 0.1
REQUESTS = 5000
LINES = 90_000
AGENT = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0"


def cpu_ms_each(work: Callable[[], object], count: int) -> float:
    began = time.process_time()
    work()
    return (time.process_time() - began) * 1000 / count


def measure_pages() -> float:
    """Visits of five pages. Every page and referrer is new, so that no cache of paths helps."""
    from analytics.logs import collector
    from analytics.logs.middleware import AccessLogMiddleware
    from analytics.logs.sender import sender

    settings.ACCESS_LOG_THREAD = False
    page = HttpResponse("<!doctype html>" + "x" * 20_000, headers={"Content-Length": "20015"})
    middleware, requests = AccessLogMiddleware(lambda request: page), []
    for n in range(REQUESTS):
        headers = {"User-Agent": AGENT, "Referer": f"http://localhost/books/before-{n}/"}
        address = f"10.0.{n // 5 // 256}.{n // 5 % 256}"
        requests.append(RequestFactory().get(f"/books/b{n}/", headers=headers, REMOTE_ADDR=address))
        requests[-1].resolver_match = resolve(requests[-1].path)
    noting = cpu_ms_each(lambda: [middleware(request) for request in requests], REQUESTS)
    sending = cpu_ms_each(sender.flush, REQUESTS)
    assert collector.drain() == REQUESTS
    client = Client(SERVER_NAME="localhost")
    client.get("/tags/")
    peer = cpu_ms_each(lambda: [client.get("/tags/") for _ in range(200)], 200)
    total = noting + sending
    print(f"CPU for a request: {noting:.3f} ms in the page, {sending:.3f} ms in the thread")
    print(f"That is {total / peer:.1%} of an empty page's {peer:.2f} ms")
    return total


def measure_collector(home: Path) -> None:
    from analytics.logs import collector, queue
    from core.redis.client import redis

    line = f'10.0.0.0 - v [01/Mar/2026:12:00:00 +0000] "GET / HTTP/1.1" 200 5 "-" "{AGENT}"'
    batch = [line] * 1000

    def unacknowledged() -> None:
        with (home / "peer.log").open("wb") as file:
            while lines := redis().lpop(queue.LINES.name(), queue.BATCH_LINES):
                file.write(b"\n".join(cast(list[bytes], lines)))

    for name, work in (("collector", collector.drain), ("bare LPOP and write", unacknowledged)):
        count = sum(queue.offer("a.example", batch) for _ in range(LINES // len(batch)))
        print(f"{name}: {count / seconds(work):,.0f} lines a second")


def main() -> int:
    with throwaway_site() as home:
        cost = measure_pages()
        measure_collector(home)
    return int(cost > TARGET_MS)


if __name__ == "__main__":
    sys.exit(main())
