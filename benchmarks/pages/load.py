"""Shops take turns under load from wrk. Every request sent is answered, counted and checked."""

import re
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from itertools import islice
from math import ceil
from pathlib import Path
from statistics import median
from tempfile import NamedTemporaryFile
from typing import NamedTuple

import MySQLdb  # type: ignore[import-untyped]
import psutil

from benchmarks.pages.shops import Expected, Request, Shop, expected
from benchmarks.pages.workload import CART_LINES, Case, Click, Page, clicks
from benchmarks.sites import LOOPBACK, TIMEOUT_SECONDS
from project.home import Home

CONNECTIONS = 16
# A kept connection stays with one process, and by chance one process may get them all.
RECONNECT_EVERY = 25
SCRIPT = Path(__file__).with_name("load.lua")
IDLE_SHARE = 0.1  # Of one core.
LONGEST_WAIT_SECONDS = 120
SAMPLE = 12
# Requests a second that a turn is given to send. One that runs out ends early.
MOST_FOR_A_SHOP, MOST_FOR_THE_CEILING = 6000, 20_000
LINES_BEFORE = {Page.BROWSE: 0, Page.BOOK: 0, Page.ADD: CART_LINES - 1, Page.CART: CART_LINES}
COUNTING_SECONDS = 3


class Pace(NamedTuple):
    warm_up: float
    seconds: float
    rounds: int


class Figures(NamedTuple):
    rate: float
    queries: float
    processor_ms: float


class Result(NamedTuple):
    server: str
    turns: list[Figures]

    @property
    def medians(self) -> Figures:
        return Figures(*map(median, zip(*self.turns, strict=True)))


class Competitor:
    """One shop, on one case."""

    def __init__(self, shop: Shop, case: Case) -> None:
        self.shop, self.case = shop, case
        self.clicks = clicks(case, shop.catalogue, shop.visitors)
        self.unsent: list[Click] = []

    def warm_up(self, seconds: float) -> None:
        self._set_carts()
        for server, port in self.shop.ports.items():
            for click in islice(self.clicks, SAMPLE):
                self.shop.check(port, self.case, click)
            self.turn(server, seconds * (2 if self.case.is_warm else 1))

    def turn(self, server: str, seconds: float) -> Figures:
        shop, home = self.shop, self.shop.home
        if self.case.page == Page.ADD:
            self._set_carts()
        if not self.case.is_warm:
            shop.controller.call("empty_caches")
        self.unsent += islice(
            self.clicks, max(0, int(seconds * MOST_FOR_A_SHOP) - len(self.unsent))
        )
        requests = [shop.request(self.case, click) for click in self.unsent]
        effects = self._effects()
        processor, first = processor_seconds(home.path), count_statements(home)
        statements = count_statements(home)
        done = send(shop.ports[server], requests, seconds, expected(self.case))
        # The two readings before the turn show what a reading itself adds.
        statements = count_statements(home) - statements - (statements - first)
        processor = processor_seconds(home.path) - processor
        if effects is not None:
            self._require_effects(effects, done.answers)
        del self.unsent[: done.answers]
        return Figures(done.rate, statements / done.answers, 1000 * processor / done.answers)

    def _set_carts(self) -> None:
        self.shop.controller.call("set_carts", self.case.is_member, LINES_BEFORE[self.case.page])

    def _effects(self) -> int | None:
        """The count that each request of this case must raise by one, if there is one."""
        if self.case.page == Page.BOOK:
            return int(self.shop.controller.call("views"))
        if self.case.page == Page.ADD:
            return int(self.shop.controller.call("copies_in_carts", self.case.is_member))
        return None

    def _require_effects(self, before: int, answers: int) -> None:
        deadline = time.monotonic() + COUNTING_SECONDS
        while (counted := (self._effects() or 0) - before) != answers:
            if time.monotonic() > deadline:
                sys.exit(f"{self.shop.name} counted {counted} of {answers} requests ({self.case}).")
            time.sleep(0.1)


def compete(shops: Sequence[Shop], case: Case, pace: Pace) -> list[Result]:
    """In the shops' order. One with several web servers goes on with its best of round one."""
    competitors = [Competitor(shop, case) for shop in shops]
    for competitor in competitors:
        competitor.warm_up(pace.warm_up)
    results = []
    for competitor in competitors:
        tried = {server: competitor.turn(server, pace.seconds) for server in competitor.shop.ports}
        best = max(tried, key=tried.__getitem__)
        results.append(Result(best, [tried[best]]))
    entries = list(zip(competitors, results, strict=True))
    for _round in range(1, pace.rounds):
        entries.reverse()
        for competitor, result in entries:
            result.turns.append(competitor.turn(result.server, pace.seconds))
    return results


def ceiling(ports: Mapping[str, int], pace: Pace) -> tuple[float, str]:
    """The bare view's rate under its better server, and that server."""

    def rate(port: int, seconds: float) -> float:
        requests = [Request("/", {})] * int(seconds * MOST_FOR_THE_CEILING)
        return send(port, requests, seconds, Expected(200, "</html>")).rate

    rates = []
    for server, port in ports.items():
        rate(port, pace.warm_up)
        rates.append((median(rate(port, pace.seconds) for _round in range(pace.rounds)), server))
    return max(rates)


class Load(NamedTuple):
    answers: int
    seconds: float

    @property
    def rate(self) -> float:
        return self.answers / self.seconds


def send(port: int, requests: Sequence[Request], seconds: float, expected: Expected) -> Load:
    """As many of the requests as that time allows, in order."""
    limit = f"{ceil(seconds) + TIMEOUT_SECONDS}s"
    with NamedTemporaryFile("w", newline="") as file:
        for number, request in enumerate(requests, 1):
            file.write(request.text(is_last=number % RECONNECT_EVERY == 0) + "\0")
        file.flush()
        done = subprocess.run(
            [
                *("wrk", "-t1", f"-c{CONNECTIONS}", f"-d{limit}", f"--timeout={limit}"),
                *(f"--script={SCRIPT}", f"http://{LOOPBACK}:{port}", "--"),
                *(file.name, str(seconds), str(expected.status), expected.text),
            ],
            capture_output=True,
            text=True,
            errors="replace",
        )
    if not (result := re.search(r"^(\d+) ([\d.]+) (\d+) (.*)", done.stdout, re.MULTILINE)):
        sys.exit(f"Requests like {requests[0].path} went unanswered:\n{done.stdout}{done.stderr}")
    answers, taken, wrong, fault = result.groups()
    if int(wrong):
        sys.exit(
            f"{wrong} of {answers} answers to requests like {requests[0].path} were wrong. "
            f"Wanted {expected.status} with {expected.text!r}; the first was: {fault}"
        )
    return Load(int(answers), float(taken))


def count_statements(home: Home) -> int:
    """From every process, and of every kind: BEGIN, COMMIT and SET too, but not a ping."""
    with closing(MySQLdb.connect(user="root", unix_socket=str(home.mysql_socket))) as server:
        cursor = server.cursor()
        cursor.execute("SHOW GLOBAL STATUS LIKE 'Questions'")
        return int(cursor.fetchone()[1])


def processor_seconds(folder: Path) -> float:
    """Of the processes that this run started in that folder: web, database, Redis and the rest."""
    seconds = 0.0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if Path(process.cwd()).is_relative_to(folder):
                seconds += sum(process.cpu_times()[:4])  # With its children that have ended.
    return seconds


def wait_until_idle(folder: Path) -> None:
    """A Bookhall that has just started builds its search index and checks Redis."""
    for _second in range(LONGEST_WAIT_SECONDS):
        before = processor_seconds(folder)
        time.sleep(1)
        if processor_seconds(folder) - before < IDLE_SHARE:
            return
    print("The shops are still busy with no visitors, which will lower every rate.")
