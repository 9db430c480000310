"""Sends messages while Redis and the web server are killed, and counts what went wrong.

    python -m benchmarks.message_faults [--messages 10000] [--kills 10] [--careless]

Every recipient reads twice: by a stream that resumes, and by polling and acknowledging the inbox.
"""

import argparse
import json
import os
import signal
import sys
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException
from typing import Any, NamedTuple

from benchmarks.running_site import LOOPBACK, Api, RunningSite, make_members, running_site

PATIENCE_SECONDS = 120
PAUSE_SECONDS = 0.1
QUIET_SECONDS = 4  # Longer than the site takes to find what was never published.
REPEAT_EVERY = 20  # Such a message is sent again although it was answered.
BROKEN = (OSError, HTTPException)


class Sent(NamedTuple):
    sender: str
    number: int


class Received(NamedTuple):
    seq: int
    message: Sent


def faults(sent: Iterable[Sent], received: Sequence[Received]) -> Counter[str]:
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


def _received(item: dict[str, Any]) -> Received:
    return Received(item["seq"], Sent(item["sender"], int(item["text"])))


@dataclass
class FaultRun:
    site: RunningSite
    senders: dict[str, str]  # Tokens, by username.
    recipients: dict[str, str]
    careless: bool = False  # Repeats go under a new key, which must show as doubles.
    sent: list[tuple[str, Sent]] = field(default_factory=list)
    mishaps: list[str] = field(default_factory=list)
    is_sending: bool = True

    def run(self, messages: int, kills: int) -> Counter[str]:
        step = len(self.senders)
        with ThreadPoolExecutor(step + 2 * len(self.recipients)) as pool:
            ways = self._stream, self._poll
            readers = [(name, pool.submit(way, name)) for name in self.recipients for way in ways]
            try:
                sending = [
                    pool.submit(self._send, name, range(index, messages, step))
                    for index, name in enumerate(self.senders)
                ]
                for turn, victim in enumerate(["redis", "web"] * kills, 1):
                    due = messages * turn // (2 * kills + 1)
                    while len(self.sent) < due and not all(job.done() for job in sending):
                        time.sleep(0.01)
                    self._kill(victim)
                for job in sending:
                    job.result()
            finally:
                self.is_sending = False
        found = Counter[str]()
        for name, reader in readers:
            found.update(faults([sent for to, sent in self.sent if to == name], reader.result()))
        return found

    def _kill(self, name: str) -> None:
        pid, deadline = self.site.pid(name), time.monotonic() + PATIENCE_SECONDS
        assert pid, f"{name} is not running."
        os.kill(pid, signal.SIGKILL)
        self.mishaps.append(f"kills of {name}")
        while self.site.pid(name) in (pid, None):
            assert time.monotonic() < deadline, f"{name} was not started again."
            time.sleep(0.01)

    def _insist(self, api: Api, token: str, method: str, path: str, body: object = None) -> Any:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            with suppress(*BROKEN):
                status, answer = api.call(token, method, path, body)
                if status < 300:
                    return answer
                assert status in (429, 503), f"{method} {path}: {status} {answer}"
            self.mishaps.append("requests retried")
            time.sleep(PAUSE_SECONDS)
        raise TimeoutError(f"{method} {path} was never answered.")

    def _send(self, sender: str, numbers: range) -> None:
        api, token, names = Api(self.site), self.senders[sender], list(self.recipients)
        for turn, number in enumerate(numbers):
            recipient = names[(turn + numbers.start) % len(names)]
            body = {"to": recipient, "text": str(number), "key": str(number)}
            self._insist(api, token, "POST", "/messages", body)
            if turn % REPEAT_EVERY == 0:
                body["key"] += "-again" * self.careless
                self._insist(api, token, "POST", "/messages", body)
            self.sent.append((recipient, Sent(sender, number)))
        api.connection.close()

    def _poll(self, recipient: str) -> list[Received]:
        """Keeps no cursor, so anything acknowledged that comes back counts as a double."""
        api, token, received = Api(self.site), self.recipients[recipient], list[Received]()
        with closing(api.connection):
            while True:
                is_last = not self.is_sending
                if items := self._insist(api, token, "GET", "/inbox")["items"]:
                    received += map(_received, items)
                    self._insist(api, token, "POST", "/inbox/ack", {"upto": items[-1]["seq"]})
                if is_last and (not items or len(received) > 2 * len(self.sent)):
                    return received
                time.sleep(2 * PAUSE_SECONDS)

    def _stream(self, recipient: str) -> list[Received]:
        """Filters nothing. It stops when all is sent and the stream stays quiet."""
        received, last_id, deadline = list[Received](), "0", float("inf")
        while time.monotonic() < deadline:
            if not self.is_sending:
                deadline = min(deadline, time.monotonic() + PATIENCE_SECONDS)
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
                        received.append(_received(json.loads(fields["data"])))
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=10_000)
    parser.add_argument("--kills", type=int, default=10, help="of Redis, and of the web server")
    parser.add_argument("--careless", action="store_true", help="show that the run can fail")
    options = parser.parse_args()
    with running_site() as site:
        run = FaultRun(
            site, make_members("sender", 20), make_members("reader", 4), options.careless
        )
        found = run.run(options.messages, options.kills)
    for name, count in [("messages", len(run.sent)), *Counter(run.mishaps).items(), *found.items()]:
        print(f"{count:>8,}  {name}")
    sys.exit(bool(found.total()))


if __name__ == "__main__":
    main()
