"""Moves lines from the Redis queue to daily files, each exactly once. It needs no database."""

import fcntl
import logging
import os
import re
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta, timezone
from functools import lru_cache
from io import FileIO
from pathlib import Path
from zoneinfo import ZoneInfo

from django.conf import settings
from redis import RedisError

from analytics.logs import queue
from analytics.logs.files import BACKGROUND_FOLDER, MONTHS, OWN_HOST, checked_host, log_folder
from core import time_zone
from core.files import locked

logger = logging.getLogger(__name__)

RETRY_SECONDS = 0.5
LAST_DRAIN_SECONDS = 5
BLOCK_BYTES = 64 * 1024

_TIMESTAMP = re.compile(rb" \[(\d\d/\w{3}/\d{4}:\d\d:\d\d):\d\d ([+-]\d{4})\] ")


def run() -> None:
    """Collects until SIGINT or SIGTERM, and then collects what is left."""
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _frame: signals.append(number))
    last_error = None
    while not signals:
        try:
            if not collect_batch():
                queue.wait()
            last_error = None
        except (RedisError, OSError) as error:
            if last_error is not type(error):
                logger.warning("The log collector is waiting, and will try again: %s", error)
            last_error = type(error)
            time.sleep(RETRY_SECONDS)
    with suppress(RedisError, OSError):  # The lines stay in Redis for the next collector.
        drain(LAST_DRAIN_SECONDS)


def drain(seconds: float = float("inf")) -> int:
    """Collects until the queue is empty or the time is up, and returns the number of lines."""
    total, deadline = 0, time.monotonic() + seconds
    while time.monotonic() < deadline and (taken := collect_batch()):
        total += taken
    return total


def collect_batch() -> int:
    """Returns the number of lines taken. After any failure, the same batch comes again."""
    with locked(settings.ANALYTICS_FOLDER / "collector.lock"):
        batch = queue.take()
        if batch is None:
            return 0
        files = _group_by_file(batch.entries)
        for path, lines in files.items():
            _append(path, lines, batch)
        batch.acknowledge(dropped=len(batch.entries) - sum(map(len, files.values())))
        return len(batch.entries)


def _group_by_file(entries: list[bytes]) -> dict[Path, list[bytes]]:
    """Leaves out the entries that lack a valid host or time."""
    grouped: dict[tuple[bytes, str], list[bytes]] = {}
    time_zone.follow()
    zone = settings.TIME_ZONE
    for entry in entries:
        site, _, line = entry.partition(b" ")
        stamp = _TIMESTAMP.search(line)
        if stamp and (day := _local_day(stamp[1], stamp[2], zone)):
            grouped.setdefault((site, day), []).append(line)
    files: dict[Path, list[bytes]] = {}
    for (site, day), lines in grouped.items():
        with suppress(ValueError):
            if (host := site.decode()) == queue.BACKGROUND:
                folder = log_folder(OWN_HOST) / BACKGROUND_FOLDER
            else:
                folder = log_folder(checked_host(host))
            files.setdefault(folder / f"{day}.log", []).extend(lines)
    return files


@lru_cache(maxsize=4096)
def _local_day(minute: bytes, offset: bytes, zone: str) -> str | None:
    day, month, year, hour, minutes = re.split("[/:]", minute.decode())
    ahead = timedelta(hours=int(offset[:3]), minutes=int(offset[:1] + offset[3:]))
    try:
        date = int(year), MONTHS.index(month.title()) + 1, int(day)
        moment = datetime(*date, int(hour), int(minutes), tzinfo=timezone(ahead))
        return moment.astimezone(ZoneInfo(zone)).date().isoformat()
    except (ValueError, OverflowError):
        return None


def _append(path: Path, lines: list[bytes], batch: queue.Batch) -> None:
    """Safe to repeat: Redis records where the batch begins, and a retry carries on from there."""
    data, name = b"\n".join(lines) + b"\n", os.fspath(path)
    with _open_locked(path) as file:
        start = batch.start_in(name)
        found = b"" if start is None else os.pread(file.fileno(), len(data), start)
        written = len(found)
        if start is None or not found or not data.startswith(found):
            # This is the first attempt, or the file has been replaced since the last.
            start, written = _end_of_last_line(file), 0
            file.truncate(start)
            batch.record_start(name, start)
        try:
            while written < len(data):
                written += os.write(file.fileno(), data[written:])
            os.fsync(file.fileno())
        except OSError:
            file.truncate(start)
            raise


@contextmanager
def _open_locked(path: Path) -> Iterator[FileIO]:
    """Whoever packs or removes a file can hold its `flock` meanwhile; a new file is then begun."""
    while True:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a+b", buffering=0) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            if path.exists() and os.path.samestat(os.fstat(file.fileno()), path.stat()):
                yield file
                return


def _end_of_last_line(file: FileIO) -> int:
    """The file's end, unless a collector was killed mid-line and Redis then lost its batch."""
    end = file.seek(0, os.SEEK_END)
    while end:
        begin = max(0, end - BLOCK_BYTES)
        if (newline := os.pread(file.fileno(), end - begin, begin).rfind(b"\n")) >= 0:
            return begin + newline + 1
        end = begin
    return 0
