"""How soon a message reaches an open stream, and what the streams weigh.

    python -m benchmarks.live [--streams 2000] [--rate 100] [--seconds 30]

Sends keep to a timetable, and are timed from when they were due, so a queue cannot hide.
The peer is the least that any durable messenger does: one commit, and one publish to a subscriber.
"""

import argparse
import asyncio
import json
import random
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from statistics import quantiles

import psutil
from django.db import connection

from benchmarks.running_site import LOOPBACK, Api, RunningSite, make_members, running_site
from core.redis.client import redis
from project.launcher.processes import allow_many_open_files

SENDING_THREADS = 16
PAIRS = 500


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


def peer(rate: int, count: int) -> list[float]:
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


async def measure(site: RunningSite, streams: int, rate: int, count: int) -> list[float]:
    tokens = await asyncio.to_thread(make_members, "member", streams)
    names, shuffled = list(tokens), random.Random(0)
    pairs = [shuffled.sample(names, 2) for _ in range(PAIRS)]
    local, delays = threading.local(), list[float]()

    def send(number: int, due: float) -> None:
        sender, recipient = pairs[number % PAIRS]
        api = local.api = getattr(local, "api", None) or Api(site)
        body = {"to": recipient, "text": str(due), "key": str(due)}
        try:
            status, answer = api.call(tokens[sender], "POST", "/messages", body)
        except ConnectionError:  # The site closes a connection that lies idle.
            status, answer = api.call(tokens[sender], "POST", "/messages", body)
        assert status == 201, answer

    # Starts the conversations, and has every thread of the site take the memory it needs.
    await asyncio.to_thread(on_timetable, send, 10 * rate, PAIRS)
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
    print(f"{streams:,} streams add {added / 1e6:.0f} MB (target: under 100)")
    print(f"At rest they take {(at_rest - at_start) / 6:.1%} of a processor")
    print(f"A message takes {1000 * busy / count:.1f} ms of the web server's processor time")
    for transport in transports:
        transport.close()
    return delays


def report(name: str, delays: list[float], count: int) -> float:
    cuts = quantiles([1000 * delay for delay in delays], n=100, method="inclusive")
    print(f"{name}: {len(delays):,} of {count:,}; p50 {cuts[49]:.1f} ms, p99 {cuts[98]:.1f} ms")
    return cuts[98]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--streams", type=int, default=2000)
    parser.add_argument("--rate", type=int, default=100, help="messages a second")
    parser.add_argument("--seconds", type=int, default=30)
    options = parser.parse_args()
    count = options.rate * options.seconds
    with running_site() as site:
        allow_many_open_files()  # Only now, so that `up` has had to do it for itself.
        delays = asyncio.run(measure(site, options.streams, options.rate, count))
        ours = report("From send to receipt (target: p99 under 100)", delays, count)
        bare = report("A bare commit and publish", peer(options.rate, count // 3), count // 3)
    print(f"Ratio of the p99s: {ours / bare:.1f}")


if __name__ == "__main__":
    main()
