"""A web process's bounded buffer of hits, and the thread that formats and sends them to Redis."""

import atexit
import logging
import os
import re
import secrets
import threading
import time
from collections import deque
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from itertools import islice
from typing import NamedTuple
from urllib.parse import unquote
from zoneinfo import ZoneInfo

from django.conf import settings
from django.http.request import split_domain_port, validate_host
from redis import RedisError

from analytics.logs import privacy, queue, visitors
from analytics.logs.files import MONTHS, OUTCOME_PARAMETER, OWN_HOST, own_host
from analytics.logs.privacy import mask_address
from analytics.logs.queue import BACKGROUND

logger = logging.getLogger(__name__)

MAX_WAITING = 10_000
INTERVAL_SECONDS = 0.25
# Pushes are small because formatting holds the interpreter's lock, which pages wait for.
HITS_PER_PUSH = 200
MAX_AGENT = 500
MAX_REFERRER = 1500
# GoAccess reads no more of a line than 4,096 bytes.
MAX_FIELD = 1250

_UNSAFE_IN_URL = re.compile(r"[^!#-\[\]-~]")
_UNSAFE_IN_TEXT = re.compile(r"[^ !#-\[\]-~]")


class Hit(NamedTuple):
    """A request, not formatted yet. Header values are bytes read as Latin-1, as in WSGI."""

    time: float
    address: str
    device: str
    member: str | None
    method: str
    path: str
    query: str
    outcome: str
    protocol: str
    status: int
    size: str
    referrer: str
    agent: str
    is_background: bool


class Push(NamedTuple):
    number: int
    entries: list[bytes]
    lost: int


class Sender:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Forgets what has not been sent."""
        self._name = secrets.token_hex(8)
        self._waiting: deque[Hit] = deque()
        self._lost = self._pushes = 0
        self._unconfirmed: Push | None = None
        self._thread: threading.Thread | None = None
        self._adding, self._sending = threading.Lock(), threading.Lock()

    def add(self, hit: Hit) -> None:
        with self._adding:
            if self._thread is None and settings.ACCESS_LOG_THREAD:
                thread = threading.Thread(target=self._run, name="access-log", daemon=True)
                thread.start()
                self._thread = thread
            if len(self._waiting) < MAX_WAITING:
                self._waiting.append(hit)
            else:
                self._lost += 1

    def count_lost(self, lines: int) -> None:
        with self._adding:
            self._lost += lines

    def flush(self) -> None:
        """Raises RedisError, and then keeps what is unsent for the next call."""
        with self._sending:
            while self._unconfirmed or self._waiting or self._lost:
                push = self._unconfirmed = self._unconfirmed or self._next_push()
                queue.push(push.entries, sender=self._name, number=push.number, lost=push.lost)
                self._unconfirmed = None

    def close(self) -> None:
        if self._thread:
            with suppress(RedisError):
                self.flush()

    def _next_push(self) -> Push:
        with self._adding:
            hits = list(islice(self._waiting, HITS_PER_PUSH))
        histories = visitors.handovers({hit.device for hit in hits})
        entries = []
        for hit in hits:
            self._waiting.popleft()
            try:
                guest = visitors.guest_at(hit.device, histories.get(hit.device, []), hit.time)
                entries.append(format_entry(hit, hit.member or guest.visitor))
            except Exception:
                logger.exception("A request could not be logged.")
                self.count_lost(1)
        with self._adding:
            lost, self._lost = self._lost, 0
        self._pushes += 1
        return Push(self._pushes, entries, lost)

    def _run(self) -> None:
        time.sleep(INTERVAL_SECONDS)
        while self._thread is threading.current_thread():
            try:
                self.flush()
            except RedisError:
                pass  # The hits wait for the next round.
            except Exception:
                logger.exception("Access lines could not be sent.")
            time.sleep(INTERVAL_SECONDS)


def format_entry(hit: Hit, visitor: str) -> bytes:
    """A queue entry: the host, a space and a line in combined format."""
    if hit.outcome:
        query = f"?{OUTCOME_PARAMETER}={hit.outcome}"
    else:
        query = _escape_url(privacy.own_query(hit.path, hit.query))
    return (
        f"{BACKGROUND if hit.is_background else OWN_HOST} "
        f"{mask_address(hit.address, settings.MASK_BYTES)} - {visitor} "
        f"[{_timestamp(int(hit.time), settings.TIME_ZONE)}] "
        f'"{_escape_url(hit.method)} {(hit.path + query)[:MAX_FIELD]} {hit.protocol}" '
        f'{hit.status} {hit.size} "{_referrer(hit.referrer)}" "{_escape_text(hit.agent) or "-"}"'
        f"{privacy.country_field(hit.address)}"
    ).encode()


@lru_cache(maxsize=16)
def _timestamp(second: int, zone: str) -> str:
    moment = datetime.fromtimestamp(second, ZoneInfo(zone))
    return moment.strftime(f"%d/{MONTHS[moment.month - 1]}/%Y:%H:%M:%S %z")


def _referrer(url: str) -> str:
    if not url:
        return "-"
    scheme, host, path, query = privacy.split_url(_escape_url(url))
    if not host:
        return "-"
    if name := _own_name(host, own_host(), *settings.ALLOWED_HOSTS):
        path = privacy.own_path(unquote(path) or "/")
        return f"{scheme}{name}{path}{privacy.own_query(path, query)}"[:MAX_FIELD]
    # It may be this site under a name that it does not know, such as a proxy's.
    return f"{scheme}{host}{privacy.unknown_path(path)}"[:MAX_FIELD]


@lru_cache(maxsize=256)
def _own_name(host: str, name: str, *allowed: str) -> str | None:
    if validate_host(split_domain_port(host)[0], {name, *allowed} - {"*"}):
        return f"[{name}]" if ":" in name else name
    return None


def _escape_url(text: str) -> str:
    return _UNSAFE_IN_URL.sub(lambda found: _escaped(found[0], "%"), text)


def _escape_text(text: str) -> str:
    """Escapes as nginx does."""
    escaped = _UNSAFE_IN_TEXT.sub(lambda found: _escaped(found[0], "\\x"), text)
    return escaped[:MAX_FIELD].rstrip("\\")


def _escaped(character: str, mark: str) -> str:
    data = character.encode("latin-1" if character <= "\xff" else "utf-8", "replace")
    return "".join(f"{mark}{byte:02X}" for byte in data)


sender = Sender()
atexit.register(sender.close)
os.register_at_fork(after_in_child=sender.reset)
