"""The messenger: its pages as stored messages grow, and delivery to open streams."""

import asyncio
import json
import random
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from statistics import median

import psutil
from django.db import connection

from accounts.models import Member
from accounts.tokens import issue_token
from benchmarks.harness import at_most, benchmark, milliseconds, row, seeded, spread_of, table
from benchmarks.sites import (
    LOOPBACK,
    Api,
    RunningSite,
    browser,
    execute,
    make_members,
    open_page,
    running_site,
    throwaway_site,
)
from core.redis.client import redis
from messenger.conversations.models import Conversation
from messenger.conversations.services import send_message
from messenger.inbox.models import Inbox
from project.launcher.processes import allow_many_open_files

CONVERSATIONS = 20
SENDING_THREADS = 16
PAIRS = 500
P99_MS, STREAMS_MB = 50, 100


@benchmark(messages=[100, 200], rounds=3)
@throwaway_site()
def history(messages: Sequence[int] = (10_000, 1_000_000), rounds: int = 100) -> None:
    """One member has every message, all unacknowledged: the worst case for each page."""
    sizes, medians = sorted(set(messages)), dict[str, list[float]]()
    for before, size in pairwise([0, *sizes]):
        reader, conversation = fill_inbox(f"reader{size}", size - before)
        client = browser(reader, Authorization=f"Bearer {issue_token(reader)}")
        pages = {
            "Inbox, API": "/api/v1/inbox",
            "List of conversations": "/messages/",
            "A conversation": f"/messages/{conversation}/?at=250",
            "Its history, API": f"/api/v1/conversations/{conversation}/messages",
            # It stores no messages, so its ratio is the machine's own drift.
            "Peer: the empty cart": "/cart/",
        }
        calls = {name: partial(open_page, client, address) for name, address in pages.items()}
        runs = [{name: milliseconds(call) for name, call in calls.items()} for _ in range(rounds)]
        for name in pages:
            medians.setdefault(name, []).append(median(run[name] for run in runs))
    table("Median, ms", *(f"{size:,} messages" for size in sizes), "Ratio")
    for name, times in medians.items():
        row(name, *times, times[-1] / times[0])


def fill_inbox(name: str, messages: int) -> tuple[Member, int]:
    """Returns the member, and one of their conversations."""

    reader, each = Member.objects.create(username=name), messages // CONVERSATIONS
    for number in range(CONVERSATIONS):
        writer = Member.objects.create(username=f"{name}-{number}")
        pk = send_message(
            sender=writer, recipient=reader, text="Hello", key="first"
        ).conversation_id
        execute(
            "INSERT INTO messenger_message (conversation_id, seq, sender_id, key_digest, text,"
            " search_text, book_sku, is_event, sent_at)"
            f" SELECT {pk}, seq, {writer.pk}, SHA2(seq, 256), REPEAT('Some words. ', 8),"
            f" REPEAT('some words. ', 8), '', 0, NOW() FROM seq_2_to_{each}"
        )
        execute(
            "INSERT INTO messenger_delivery (inbox_id, seq, message_id)"
            f" SELECT {reader.pk}, {number * each} + seq, id FROM messenger_message"
            f" WHERE conversation_id = {pk} AND seq > 1"
        )
        Conversation.objects.filter(pk=pk).update(last_seq=each)
        Inbox.objects.filter(pk=reader.pk).update(last_seq=(number + 1) * each)
    execute("ANALYZE TABLE messenger_message, messenger_delivery")
    return reader, pk


@benchmark(streams=10, rate=10, seconds=1)
def live(streams: int = 2000, rate: int = 100, seconds: int = 30) -> None:
    """Sends --rate messages a second to open streams, each timed from when it was due to be sent.

    The peer is the least that any durable messenger does: one commit, and one publish.
    """
    count = rate * seconds
    with running_site() as site:
        allow_many_open_files()  # Only now, so that `up` has had to do it for itself.
        delays = asyncio.run(deliver(site, streams, rate, count))
        bare_delays = commit_and_publish(rate, count // 3)
    ours, bare = (spread_of([1000 * delay for delay in each]) for each in (delays, bare_delays))
    table("From send to receipt", "Received", "Median, ms", "p99, ms", "p99 / bare", "Target")
    verdict = at_most(ours.p99, P99_MS, "ms")
    row(
        "Bookhall", f"{len(delays)} of {count}", ours.median, ours.p99, ours.p99 / bare.p99, verdict
    )
    row("Bare", f"{len(bare_delays)} of {count // 3}", bare.median, bare.p99, 1.0, None)


def on_timetable(send: Callable[[int, float], None], rate: int, count: int) -> None:
    began = time.monotonic()
    with ThreadPoolExecutor(SENDING_THREADS) as pool:
        jobs = []
        for number in range(count):
            due = began + number / rate
            time.sleep(max(0, due - time.monotonic()))
            jobs.append(pool.submit(send, number, due))
        for job in jobs:
            job.result()


def commit_and_publish(rate: int, count: int) -> list[float]:
    def send(number: int, due: float) -> None:
        with connection.cursor() as cursor:
            cursor.execute("INSERT INTO peer VALUES (%s, %s)", [number, "A message."])
        redis().publish("peer", due)

    with connection.cursor() as cursor:
        cursor.execute("CREATE TABLE peer (id INT PRIMARY KEY, text TEXT)")
    with redis().pubsub() as feed, ThreadPoolExecutor(1) as pool:
        feed.subscribe("peer")
        feed.get_message(timeout=10)
        sending = pool.submit(on_timetable, send, rate, count)
        delays: list[float] = []
        while len(delays) < count and (message := feed.get_message(timeout=10)):
            delays.append(time.monotonic() - float(message["data"]))
        sending.result()
    return delays


class Listener(asyncio.Protocol):
    def __init__(self, token: str, delays: list[float]) -> None:
        self.request = (
            f"GET /events?after=now HTTP/1.1\r\nHost: {LOOPBACK}\r\n"
            f"Authorization: Bearer {token}\r\n\r\n"
        )
        self.delays, self.rest, self.is_open = delays, b"", asyncio.Event()

    def data_received(self, data: bytes) -> None:
        *events, self.rest = (self.rest + data).split(b"\n\n")
        for event in events:  # The site never splits an event between two HTTP chunks.
            self.is_open.set()
            if b"event: delivery" in event:
                due = float(json.loads(event.partition(b"data: ")[2])["text"])
                self.delays.append(time.monotonic() - due)


async def deliver(site: RunningSite, streams: int, rate: int, count: int) -> list[float]:
    tokens = await asyncio.to_thread(make_members, "member", streams)
    names, shuffled = list(tokens), random.Random(seeded(0))
    pairs = [shuffled.sample(names, 2) for _ in range(min(PAIRS, 5 * streams))]
    local, delays = threading.local(), list[float]()

    def send(number: int, due: float) -> None:
        sender, recipient = pairs[number % len(pairs)]
        api = local.api = getattr(local, "api", None) or Api(site)
        body = {"to": recipient, "text": str(due), "key": str(due)}
        try:
            status, answer = api.call(tokens[sender], "POST", "/messages", body)
        except ConnectionError:  # The site closes a connection that lies idle.
            status, answer = api.call(tokens[sender], "POST", "/messages", body)
        assert status == 201, answer

    # Starts the conversations, and has every thread of the site take the memory it needs.
    await asyncio.to_thread(on_timetable, send, 10 * rate, len(pairs))
    master = psutil.Process(site.pid("web"))
    web = [master, *master.children()]
    memory = sum(process.memory_info().rss for process in web)
    transports = []
    for token in tokens.values():
        listener = Listener(token, delays)
        transport, _listener = await asyncio.get_running_loop().create_connection(
            lambda made=listener: made,  # type: ignore[misc]
            LOOPBACK,
            site.port,
        )
        transport.write(listener.request.encode())
        await asyncio.wait_for(listener.is_open.wait(), 30)
        transports.append(transport)

    def processor_seconds() -> float:
        return sum(sum(process.cpu_times()[:2]) for process in web)

    at_start = processor_seconds()
    await asyncio.sleep(6)
    at_rest = processor_seconds()
    await asyncio.to_thread(on_timetable, send, rate, count)
    busy = processor_seconds() - at_rest
    await asyncio.sleep(3)
    added = sum(process.memory_info().rss for process in web) - memory
    print(f"{streams:,} streams add {added / 1e6:.0f} MB; {at_most(added / 1e6, STREAMS_MB)}")
    print(f"At rest they take {(at_rest - at_start) / 6:.1%} of a processor")
    print(f"A message takes {1000 * busy / count:.1f} ms of the web server's processor time")
    for transport in transports:
        transport.close()
    return delays
