"""Visitors use a running site while its processes are killed. Then what was stored is checked."""

import json
import random
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from decimal import Decimal
from functools import partial
from http.client import HTTPConnection
from itertools import count, cycle
from threading import Event
from typing import Any, NamedTuple

from django.db import connections
from django.db.models import F, Sum

from accounts.models import Member
from accounts.sessions import SESSION
from benchmarks.harness import BOOKHALL, benchmark, row, seeded, table
from benchmarks.sites import LOOPBACK, TIMEOUT_SECONDS, RunningSite, make_members, running_site
from benchmarks.visitors import (
    BROKEN,
    PAUSE_SECONDS,
    SERVER_ERRORS,
    Browser,
    Program,
    SignedOut,
    Visitor,
)
from core.redis.client import redis
from messenger.conversations.models import Message
from messenger.inbox.models import Delivery
from shop.catalogue.edits import Edit
from shop.catalogue.models import Edition
from shop.catalogue.names import read_authors, read_tags
from shop.catalogue.services import save_books
from shop.orders.models import Order, OrderLine, Status
from shop.storefront.queries import DETAILS
from social.graph import edges
from social.graph.services import follow_member

VICTIMS = ("web", "worker", "short-worker", "beat", "collector", "redis", "mysql", "up")
STOCK = {"plenty": 1_000_000, "scarce": 3}
PAGES = ("/", "/books/?tags=sea", "/books/?q=plenty", "/books/scarce/", "/ranking/", "/people/")
MUST_HAPPEN = ("pages", "orders placed", "orders cancelled", "messages")
PASSWORD = "a-long-enough-phrase"
HEALING_SECONDS = 90
QUIET_SECONDS = 4  # Longer than the site takes to find what was never published.
REPEAT_EVERY = 20  # Such a message is sent again although it was answered.


@benchmark(minutes=0.2, kill_every=4)
def faults(minutes: float = 10.0, kill_every: float = 8.0, sabotage: bool = False) -> None:
    """Browses, orders and sends messages while a process is killed every few seconds.

    --sabotage damages the site before the checks, to show that they can fail.
    """
    with running_site(BOOKHALL_API_RATE="1000000/day") as site:
        run = ShopRun(site)
        seen_by_readers = run.go(60 * minutes, kill_every)
        # The site is left to heal by itself: nothing here runs a repair.
        deadline = time.monotonic() + HEALING_SECONDS
        while check_redis() and time.monotonic() < deadline:
            run.events.append("checks before Redis had healed")
        if sabotage:
            run.sabotage()
        found = run.audit(seen_by_readers)
    report(run.work_done(), found)


@benchmark(messages=100, kills=1)
def message_faults(messages: int = 10_000, kills: int = 10, sabotage: bool = False) -> None:
    """Sends messages while Redis and the web server are each killed --kills times.

    With --sabotage, senders repeat messages under new keys, to show that the run can fail.
    """
    with running_site() as site:
        run = MessageRun(site, make_members("sender", 20), make_members("reader", 4), sabotage)
        found = run.run(messages, kills)
    done = {"messages": len(run.sent), **Counter(run.mishaps)}
    report(done, {**found, SERVER_ERRORS: run.mishaps.count(SERVER_ERRORS)})


def report(done: Mapping[str, int], found: Mapping[str, int]) -> None:
    for title, counts in (("Done", done), ("Faults", found)):
        table(title, "Count")
        for name, times in counts.items():
            row(name, times)
    if any(found.values()):
        sys.exit("The run found faults.")


# Messages


class Sent(NamedTuple):
    sender: str
    number: int


class Received(NamedTuple):
    seq: int
    message: Sent


def count_faults(sent: Iterable[Sent], received: Sequence[Received]) -> Counter[str]:
    """For one reader. Order is both the inbox's, and that in which each sender wrote."""
    times = Counter(message for _seq, message in received)
    firsts: dict[Sent, int] = {}
    for seq, message in received:
        firsts.setdefault(message, seq)
    out_of_order, highest_seq, highest = 0, 0, dict[str, int]()
    for (sender, number), seq in firsts.items():
        out_of_order += seq <= highest_seq or number < highest.get(sender, 0)
        highest_seq, highest[sender] = max(seq, highest_seq), max(number, highest.get(sender, 0))
    lost, doubled = len(set(sent) - times.keys()), times.total() - len(times)
    return Counter({"lost": lost, "doubled": doubled, "out of order": out_of_order})


def _received(items: Iterable[dict[str, Any]]) -> list[Received]:
    messages = (item for item in items if item["kind"] == "message")
    return [Received(item["seq"], Sent(item["sender"], int(item["text"]))) for item in messages]


@dataclass
class MessageRun:
    """Every recipient reads twice: by a stream that resumes, and by polling the inbox."""

    site: RunningSite
    senders: dict[str, str]  # Tokens, by username.
    recipients: dict[str, str]
    careless: bool = False  # Repeats go under a new key, which must show as doubles.
    sent: list[tuple[str, Sent]] = field(default_factory=list)
    mishaps: list[str] = field(default_factory=list)
    is_sending: bool = True

    def run(self, messages: int, kills: int) -> Counter[str]:
        step = len(self.senders)
        with self.reading() as found, ThreadPoolExecutor(step) as pool:
            sending = [
                pool.submit(self.send, Program(self.site, name, token, self.mishaps), numbers)
                for index, (name, token) in enumerate(self.senders.items())
                if (numbers := range(index, messages, step))
            ]
            for turn, victim in enumerate(["redis", "web"] * kills, 1):
                due = messages * turn // (2 * kills + 1)
                while len(self.sent) < due and not all(job.done() for job in sending):
                    time.sleep(0.01)
                self.site.kill(victim)
                self.mishaps.append(f"kills of {victim}")
            for job in sending:
                job.result()
        return found

    @contextmanager
    def reading(self) -> Iterator[Counter[str]]:
        """Once the block has ended, the counter holds the faults that the recipients saw."""
        found, ways = Counter[str](), (self._stream, self._poll)
        with ThreadPoolExecutor(len(ways) * len(self.recipients)) as pool:
            readers = [(name, pool.submit(way, name)) for name in self.recipients for way in ways]
            try:
                yield found
            finally:
                self.is_sending = False
        for name, reader in readers:
            found.update(count_faults(self.sent_to(name), reader.result()))

    def sent_to(self, recipient: str) -> list[Sent]:
        return [sent for to, sent in self.sent if to == recipient]

    def send(self, sender: Visitor, numbers: Iterable[int]) -> None:
        names = list(self.recipients)
        with closing(sender):
            for turn, number in enumerate(numbers):
                recipient = names[hash((turn, number)) % len(names)]
                sender.write(recipient, str(number), key=str(number))
                if turn % REPEAT_EVERY == 0:
                    sender.write(recipient, str(number), f"{number}{'-again' * self.careless}")
                self.sent.append((recipient, Sent(sender.name, number)))

    def _poll(self, recipient: str) -> list[Received]:
        """Keeps no cursor, so anything acknowledged that comes back counts as a double."""
        reader = Program(self.site, recipient, self.recipients[recipient], self.mishaps)
        received = list[Received]()
        with closing(reader):
            while True:
                is_last = not self.is_sending
                if items := reader.call("GET", "/inbox")["items"]:
                    received += _received(items)
                    reader.call("POST", "/inbox/ack", {"upto": items[-1]["seq"]})
                if is_last and (not items or len(received) > 2 * len(self.sent)):
                    return received
                time.sleep(2 * PAUSE_SECONDS)

    def _stream(self, recipient: str) -> list[Received]:
        """Filters nothing. It stops when all is sent and the stream stays quiet."""
        received, last_id, deadline = list[Received](), "0", float("inf")
        while time.monotonic() < deadline:
            if not self.is_sending:
                deadline = min(deadline, time.monotonic() + TIMEOUT_SECONDS)
            token = self.recipients[recipient]
            connection = HTTPConnection(LOOPBACK, self.site.port, timeout=QUIET_SECONDS)
            is_last, is_open, fields = not self.is_sending, False, {}
            try:
                headers = {"Authorization": f"Bearer {token}", "Last-Event-ID": last_id}
                connection.request("GET", "/events", headers=headers)
                for line in connection.getresponse():
                    if line != b"\n":
                        name, _colon, fields[name] = line.decode().rstrip("\n").partition(": ")
                        continue
                    if fields["event"] == "delivery":
                        received += _received([json.loads(fields["data"])])
                    last_id, is_open, fields = fields.get("id", last_id), True, {}
                    is_last = not self.is_sending
            except TimeoutError:
                if is_open and is_last:
                    break
            except BROKEN:
                pass
            finally:
                connection.close()
            self.mishaps += ["streams resumed"] * is_open
            time.sleep(PAUSE_SECONDS)
        return received


# Checks of the database


@dataclass
class Ledger:
    """What buyers were told. Each attempt to order has a note of its own."""

    placed: dict[str, int] = field(default_factory=dict)
    refused: set[str] = field(default_factory=set)
    cancelled: set[int] = field(default_factory=set)


def stock_faults(opening: Mapping[str, int]) -> dict[str, int]:
    lines = OrderLine.objects.exclude(order__status=Status.CANCELLED).order_by()
    sold = dict(lines.values_list("sku").annotate(Sum("quantity")))
    stock = dict(Edition.objects.values_list("sku", "stock"))
    astray = (abs(stock[sku] + sold.get(sku, 0) - copies) for sku, copies in opening.items())
    return {"copies gained or lost": sum(astray)}


def order_faults(ledger: Ledger) -> dict[str, int]:
    stored = set(Order.objects.values_list("note", "number"))
    notes = Counter(note for note, _number in stored)
    cancelled = Order.objects.filter(status=Status.CANCELLED).values_list("number", flat=True)
    return {
        "orders missing": len(ledger.placed.items() - stored),
        "orders doubled": notes.total() - len(notes),
        "orders refused yet placed": len(ledger.refused & notes.keys()),
        "cancellations missing or unasked": len(ledger.cancelled ^ set(cancelled)),
    }


def stored_message_faults(recipient: str, sent: Iterable[Sent]) -> Counter[str]:
    rows = Delivery.objects.filter(inbox__member__username=recipient).exclude(message=None)
    stored = rows.order_by("seq").values_list("seq", "message__sender__username", "message__text")
    return count_faults(sent, [Received(seq, Sent(name, int(text))) for seq, name, text in stored])


def sabotage_database(ledger: Ledger) -> None:
    """Needs three orders that stand, and a conversation of three messages."""
    Edition.objects.update(stock=F("stock") + 1)
    first, second, third = Order.objects.exclude(status=Status.CANCELLED)[:3]
    Order.objects.filter(pk=first.pk).update(note=second.note)
    Order.objects.filter(pk=third.pk).update(status=Status.CANCELLED)
    ledger.refused.add(third.note)
    conversation = Message.objects.filter(seq=3).values_list("conversation", flat=True)[0]
    one, two, three = Message.objects.filter(conversation=conversation).order_by("seq")[:3]
    one.text, two.text, three.text = two.text, one.text, one.text
    Message.objects.bulk_update([one, two, three], ["text"])


# The whole shop


class ShopRun:
    def __init__(self, site: RunningSite) -> None:

        self.site, self.ledger, self.is_over = site, Ledger(), Event()
        self.mail = MessageRun(site, {}, make_members("reader", 2))
        self.events = self.mail.mishaps
        self.signed_out: set[str] = set()
        self.buyers, self.senders = self._members("buyer", 3), self._members("sender", 2)
        self.browsers = [Browser(site, "guest", self.events), *self._signed_in("browser", 1)]
        self._fill_shop()
        connections.close_all()

    def _members(self, role: str, of_each_kind: int) -> list[Visitor]:
        tokens = make_members(f"{role}-by-token", of_each_kind)
        programs = [Program(self.site, *member, self.events) for member in tokens.items()]
        return [*programs, *self._signed_in(role, of_each_kind)]

    def _signed_in(self, role: str, how_many: int) -> list[Browser]:

        browsers = [Browser(self.site, f"{role}{n}", self.events) for n in range(how_many)]
        for browser in browsers:
            Member.objects.create_user(browser.name, password=PASSWORD)
            browser.sign_in(PASSWORD)
        return browsers

    def _fill_shop(self) -> None:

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
            *(partial(self._browse, browser) for browser in self.browsers),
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
        chance = random.Random(f"{buyer.name}{seeded(0)}")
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

        sabotage_database(self.ledger)
        self.events[:] = [event for event in self.events if event != "pages"]
        redis().unlink(SESSION.name(self.browsers[-1].cookies["sessionid"].value))
        redis().set(DETAILS.name(), '{"shop": {"name": "Sabotaged"}, "policies": []}')

    def audit(self, seen_by_readers: Counter[str]) -> dict[str, int]:

        messages = seen_by_readers.copy()
        for name in self.mail.recipients:
            messages.update(stored_message_faults(name, self.mail.sent_to(name)))
        for member in (*self.buyers, *self.senders, *self.browsers[1:]):
            self._unless_signed_out(member.prove_access)
        return {
            **stock_faults(STOCK),
            **order_faults(self.ledger),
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
