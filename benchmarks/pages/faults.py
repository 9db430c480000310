"""Changes a price and a review's privacy, and asks at once, while Redis is killed and emptied."""

import os
import signal
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from decimal import Decimal
from functools import partial
from itertools import count, cycle
from threading import Event

from django.contrib.sessions.backends.base import UpdateError
from django.db import connections
from redis import RedisError

from accounts.models import Member
from accounts.services import change_profile
from benchmarks.faults import report
from benchmarks.harness import benchmark
from benchmarks.sites import Api, RunningSite, running_site, session_cookie
from benchmarks.visitors import BROKEN, PAUSE_SECONDS, SERVER_ERRORS, Browser
from core.redis.client import redis
from shop.catalogue.edits import Edit
from shop.catalogue.names import read_authors, read_tags
from shop.catalogue.services import save_books
from social.reviews.services import write_review
from social.shelves.services import change_entry

BOOK, PAGES = "/books/a/", ("/books/a/", "/books/?tags=sea", "/")
SHARED, SECRET = "A review for all", "A review for myself"
# Each on a new connection, so that every web process is asked.
ASKS = 4


@benchmark(minutes=0.2, fault_every=1.0)
def page_faults(minutes: float = 3.0, fault_every: float = 3.0) -> None:
    """Every answer after a write must show it, and none to a guest may hold a private review."""
    done, found, is_over = Counter[str](), Counter[str](), Event()
    with running_site() as site, ThreadPoolExecutor(2) as pool:
        book = save_books([Edit("a", {"title": "A"}, read_authors("W"), read_tags("sea"))])[0].book
        ann, bob = (Member.objects.create(username=name) for name in ("ann", "bob"))
        write_review(ann, book, SHARED)
        change_entry(bob, book, audience="only-me")
        write_review(bob, book, SECRET)
        breaking = pool.submit(_break_things, site, fault_every, is_over, done)
        reading = pool.submit(_read_as, bob, site, is_over, done)
        try:
            end = time.monotonic() + 60 * minutes
            for turn in count(1):
                if time.monotonic() > end:
                    break
                _write_and_ask(site, turn, ann, done, found)
        finally:
            is_over.set()
        breaking.result()
        reading.result()
    found["members' pages never seen"] = not done["pages with the member's own review"]
    report(done, found)


def _write_and_ask(
    site: RunningSite, turn: int, ann: Member, done: Counter[str], found: Counter[str]
) -> None:
    price, is_private, mishaps = Decimal(turn % 900 + 1), turn % 4 < 2, list[str]()
    if turn % 2:
        save_books([Edit("a", {"price": price, "stock": 1})])
    else:
        change_profile(ann, {"is_private": is_private})
    done["writes"] += 1
    for path in PAGES * ASKS:
        with closing(Browser(site, "guest", mishaps)) as guest:
            text = guest.visit(path)
        has_old_price = turn % 2 and f"${price}.00" not in text
        has_old_privacy = path == BOOK and not turn % 2 and (SHARED in text) == is_private
        found["stale pages"] += bool(has_old_price or has_old_privacy)
        found["private pages"] += SECRET in text or "Sign out" in text
        done["guests' pages"] += 1
    found[SERVER_ERRORS] += mishaps.count(SERVER_ERRORS)


def _read_as(member: Member, site: RunningSite, is_over: Event, done: Counter[str]) -> None:
    """So that a private page passes through the same processes. Each turn signs in anew."""
    while not is_over.wait(PAUSE_SECONDS):
        api = Api(site)
        with suppress(RedisError, UpdateError, *BROKEN), closing(api.connection):
            _response, page = api.ask("GET", BOOK, None, {"Cookie": session_cookie(member)})
            done["pages with the member's own review"] += SECRET.encode() in page
    connections.close_all()


def _break_things(site: RunningSite, pause: float, is_over: Event, done: Counter[str]) -> None:
    def freeze() -> None:
        pid = site.pid("redis")
        assert pid, "Redis is not running."
        os.kill(pid, signal.SIGSTOP)
        time.sleep(2)
        os.kill(pid, signal.SIGCONT)

    faults: dict[str, Callable[[], object]] = {
        "kills of redis": partial(site.kill, "redis"),
        "times Redis was emptied": redis().flushall,
        "times Redis was frozen": freeze,
        "kills of web": partial(site.kill, "web"),
    }
    for name in cycle(faults):
        if is_over.wait(pause):
            return
        faults[name]()
        done[name] += 1
