"""Browses, orders and sends messages while every process is killed in turn, then checks the books.

python -m benchmarks.faults [--minutes 10] [--kill-every 8] [--sabotage]
"""

import argparse
import random
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from decimal import Decimal
from functools import partial
from itertools import count, cycle
from threading import Event

from django.db import connections

from benchmarks.message_faults import FaultRun
from benchmarks.running_site import BOOKHALL, RunningSite, make_members, running_site
from benchmarks.visitors import SERVER_ERRORS, Browser, Program, SignedOut, Visitor

VICTIMS = ("web", "worker", "short-worker", "beat", "collector", "redis", "mysql", "up")
STOCK = {"plenty": 1_000_000, "scarce": 3}
PAGES = ("/", "/books/?tags=sea", "/books/?q=plenty", "/books/scarce/", "/ranking/", "/people/")
MUST_HAPPEN = ("pages", "orders placed", "orders cancelled", "messages")
PASSWORD = "a-long-enough-phrase"
PAUSE_SECONDS = 0.1
HEALING_SECONDS = 90


class Run:
    def __init__(self, site: RunningSite) -> None:
        from benchmarks.fault_audit import Ledger

        self.site, self.ledger, self.is_over = site, Ledger(), Event()
        self.mail = FaultRun(site, {}, make_members("reader", 2))
        self.events = self.mail.mishaps
        self.signed_out: set[str] = set()
        self.buyers, self.senders = self._members("buyer", 3), self._members("sender", 2)
        self.lookers = [Browser(site, "guest", self.events), *self._browsers("looker", 1)]
        self._fill_shop()
        connections.close_all()

    def _members(self, role: str, of_each_kind: int) -> list[Visitor]:
        tokens = make_members(f"{role}-by-token", of_each_kind)
        programs = [Program(self.site, *member, self.events) for member in tokens.items()]
        return [*programs, *self._browsers(role, of_each_kind)]

    def _browsers(self, role: str, how_many: int) -> list[Browser]:
        from accounts.models import Member

        browsers = [Browser(self.site, f"{role}{n}", self.events) for n in range(how_many)]
        for browser in browsers:
            Member.objects.create_user(browser.name, password=PASSWORD)
            browser.sign_in(PASSWORD)
        return browsers

    def _fill_shop(self) -> None:
        from accounts.models import Member
        from shop.catalogue.edits import Edit
        from shop.catalogue.names import read_authors, read_tags
        from shop.catalogue.services import save_books
        from social.graph import edges
        from social.graph.services import follow_member

        for sku, stock in STOCK.items():
            values = {"title": sku.title(), "price": Decimal(10), "stock": stock}
            save_books([Edit(sku, values, read_authors("A. Writer"), read_tags("sea"))])
        # Each message then changes the graph's keys too.
        for sender in Member.objects.filter(username__startswith="sender"):
            for reader in Member.objects.filter(username__in=self.mail.recipients):
                follow_member(sender, reader)
        for key in edges.KEYS:
            key.rebuild(list(Member.objects.values_list("pk", flat=True)))

    def go(self, seconds: float, kill_every: float) -> Counter[str]:
        """Returns the faults that the messages' recipients saw."""
        jobs = [
            *(partial(self._browse, browser) for browser in self.lookers),
            *(partial(self._buy, buyer) for buyer in self.buyers),
            *(partial(self.mail.send, sender, self._turns()) for sender in self.senders),
        ]
        with self.mail.reading() as found, ThreadPoolExecutor(len(jobs)) as pool:
            working = [pool.submit(self._unless_signed_out, job) for job in jobs]
            try:
                end = time.monotonic() + seconds
                for victim in cycle(VICTIMS):
                    time.sleep(max(0, min(kill_every, end - time.monotonic())))
                    if time.monotonic() >= end or any(job.done() for job in working):
                        break
                    self.site.kill(victim)
                    self.events.append(f"kills of {victim}")
            finally:
                self.is_over.set()
            for job in working:
                job.result()
        return found

    def _unless_signed_out(self, job: Callable[[], None]) -> None:
        try:
            job()
        except SignedOut as member:
            self.signed_out.add(str(member))

    def _turns(self) -> Iterator[int]:
        for turn in count():
            if self.is_over.wait(PAUSE_SECONDS):
                return
            yield turn

    def _browse(self, browser: Browser) -> None:
        with closing(browser):
            for turn in self._turns():
                browser.visit(PAGES[turn % len(PAGES)])
                self.events.append("pages")

    def _buy(self, buyer: Visitor) -> None:
        chance = random.Random(buyer.name)
        with closing(buyer):
            for turn in self._turns():
                copies = {"plenty": chance.randint(1, 3), "scarce": chance.randint(0, 2)}
                note = f"{buyer.name}-{turn}"
                if (number := buyer.order(copies, note)) is None:
                    self.ledger.refused.add(note)
                    continue
                self.ledger.placed[note] = number
                # Scarce copies always come back, so that they are fought over to the end.
                if copies["scarce"] or chance.random() < 0.3:
                    time.sleep(PAUSE_SECONDS)
                    buyer.cancel(number)
                    self.ledger.cancelled.add(number)

    def sabotage(self) -> None:
        from accounts.sessions import SESSION
        from benchmarks import fault_audit
        from core.redis.client import redis
        from shop.storefront.queries import DETAILS

        fault_audit.sabotage(self.ledger)
        self.events[:] = [event for event in self.events if event != "pages"]
        redis().unlink(SESSION.name(self.lookers[-1].cookies["sessionid"].value))
        redis().set(DETAILS.name(), '{"shop": {"name": "Sabotaged"}, "policies": []}')

    def audit(self, seen_by_readers: Counter[str]) -> dict[str, int]:
        from benchmarks import fault_audit

        messages = seen_by_readers.copy()
        for name in self.mail.recipients:
            messages.update(fault_audit.stored_message_faults(name, self.mail.sent_to(name)))
        for member in (*self.buyers, *self.senders, *self.lookers[1:]):
            self._unless_signed_out(member.prove_access)
        return {
            **fault_audit.stock_faults(STOCK),
            **fault_audit.order_faults(self.ledger),
            **{f"messages {fault}": times for fault, times in messages.items()},
            "members signed out": len(self.signed_out),
            "exit status of repair --check": check_redis(),
            SERVER_ERRORS: self.events.count(SERVER_ERRORS),
            # Or a shop that refused every order would pass.
            "kinds of work never done": sum(not self.work_done().get(kind) for kind in MUST_HAPPEN),
        }

    def work_done(self) -> dict[str, int]:
        return {
            "orders placed": len(self.ledger.placed),
            "orders refused": len(self.ledger.refused),
            "orders cancelled": len(self.ledger.cancelled),
            "messages": len(self.mail.sent),
            **Counter(sorted(self.events)),
        }


def check_redis() -> int:
    return subprocess.run([BOOKHALL, "repair", "--check"], capture_output=True).returncode


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--kill-every", type=float, default=8, help="seconds after each restart")
    parser.add_argument("--sabotage", action="store_true", help="show that the checks can fail")
    options = parser.parse_args()
    with running_site(BOOKHALL_API_RATE="1000000/day") as site:
        run = Run(site)
        seen_by_readers = run.go(60 * options.minutes, options.kill_every)
        # The site is left to heal by itself: nothing here runs a repair.
        deadline = time.monotonic() + HEALING_SECONDS
        while check_redis() and time.monotonic() < deadline:
            run.events.append("checks before Redis had healed")
        if options.sabotage:
            run.sabotage()
        found = run.audit(seen_by_readers)
    for title, figures in (("Done", run.work_done()), ("Faults", found)):
        print(title, *(f"{times:>8,}  {name}" for name, times in figures.items()), sep="\n")
    sys.exit(any(found.values()))


if __name__ == "__main__":
    main()
