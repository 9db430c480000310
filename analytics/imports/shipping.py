"""`ship_logs`: sends a log's new page views to the collector. It needs no database.

A log is renamed, compressed or truncated when it is rotated, so a file is known by how it begins.
"""

import re
import secrets
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from hashlib import sha256
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import polars as pl
from django.conf import settings
from redis import AuthenticationError, RedisError

from analytics.counters.page_views import BACKGROUND_PATHS
from analytics.imports.lines import LineCounts, LineFormatter, filter_page_views
from analytics.logs import queue
from analytics.logs.files import OWN_HOST, own_host
from analytics.sessionizer import sampler, sources
from analytics.sessionizer.errors import SessionizerError
from analytics.sessionizer.formats import registry, w3c
from analytics.sessionizer.options import MEBIBYTE, UNKNOWN_SITE, Options
from analytics.sessionizer.workspace import read_json, write_json
from core.errors import Refusal
from core.files import locked
from core.text import digest

BATCH_LINES = 5000
HEAD_BYTES = 4096
MAX_POSITIONS = 1000
POLL_SECONDS = 1
PAUSE_SECONDS = 0.2
FULL_WARNING_SECONDS = 10
OUTAGE_TIMEOUT_SECONDS = 120
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_LIST_FULL = "The list is full and no collector is emptying it. Is `bookhall up` running? Waiting."
_REDIS_DOWN = "Redis does not take the lines. Is REDIS_URL right, and the site running? Waiting."
# access.log.1, access.log.2.gz, access.log-20250131, access.log.gz
_ROTATED = re.compile(r"(?:[._-][0-9][0-9T_.-]*)?(?:\.(?:gz|bz2|xz))?$")
_MAX_LINE_BYTES = sources.MAX_LINE_BYTES + len(b"\r\n")


# How far each file has been sent


@dataclass
class Position:
    head: str = ""  # A digest of the first `head_bytes`.
    head_bytes: int = 0
    offset: int = 0  # Of no use in an archive, where `lines` are skipped instead.
    lines: int = 0
    directive: str = ""  # A W3C log's columns.
    # A rotated file that was there before the first run.
    is_passed_over: bool = False
    # The name under which Redis keeps its receipt for the last lines of this file.
    sender: str = field(default_factory=lambda: secrets.token_hex(8))

    def set_head(self, head: bytes) -> None:
        self.head, self.head_bytes = sha256(head).hexdigest(), len(head)

    def matches(self, head: bytes) -> bool:
        return sha256(head[: self.head_bytes]).hexdigest() == self.head


class Positions:
    def __init__(self, file: Path) -> None:
        self._file = file
        self.is_first_run = not file.exists()
        try:
            self._known = [] if self.is_first_run else [Position(**p) for p in read_json(file)]
        except (ValueError, TypeError) as error:
            raise Refusal(
                f"{file} is damaged. Remove it to send the log from its start."
            ) from error

    def find(self, head: bytes) -> Position:
        """A file that has not been seen before gets a new position."""
        matching = [position for position in self._known if position.matches(head)]
        return max(matching, key=lambda position: position.head_bytes, default=Position())

    def save(self, *changed: Position) -> None:
        others = [known for known in self._known if all(known is not one for one in changed)]
        self._known = [*others, *changed][-MAX_POSITIONS:]
        write_json(self._file, [asdict(position) for position in self._known])


@contextmanager
def locked_positions(log: Path, host: str) -> Iterator[Positions]:
    name = digest(f"{host} {without_rotation_suffix(log)}")
    folder = settings.ANALYTICS_FOLDER / "shipped"
    with locked(folder / f"{name}.lock", wait=False) as is_held:
        if not is_held:
            raise Refusal(f"Another ship_logs is already sending {log}.")
        yield Positions(folder / f"{name}.json")


# Reading a log and its rotated copies


def without_rotation_suffix(log: Path) -> Path:
    """The same for a log and each of its rotated copies."""
    return log.with_name(_ROTATED.sub("", log.name, count=1) or log.name)


def rotated_copies(log: Path) -> list[Path]:
    """Oldest first."""
    dated = []
    for file in log.parent.iterdir():
        if (
            file != log
            and file.name.startswith(log.name)
            and _ROTATED.match(file.name, len(log.name))
        ):
            with suppress(FileNotFoundError):
                dated.append((file.stat().st_mtime_ns, file))
    return [file for _, file in sorted(dated)]


class OpenLog:
    """A plain file is held open, so that a rotation meanwhile cannot swap it for another."""

    def __init__(self, source: sources.Source, file: BinaryIO) -> None:
        self.source, self._file = source, file
        self.ends_within_a_line = False
        if source.compressed:
            self.head = next(sources.read_blocks(source, block_bytes=HEAD_BYTES), b"")[:HEAD_BYTES]
        else:
            self.head = file.read(HEAD_BYTES)

    def lines_after(self, position: Position) -> Iterator[tuple[bytes, int]]:
        """Each line, shortened if it is far too long, and its length in the file."""
        if self.source.compressed:
            blocks = sources.read_blocks(self.source, block_bytes=MEBIBYTE)
            lines = (line for block in blocks for line in BytesIO(block))
            for line in islice(lines, position.lines, None):
                yield line.removesuffix(b"\n") + b"\n", len(line)
            return
        self._file.seek(position.offset)
        while line := self._file.readline(_MAX_LINE_BYTES):
            length, piece = len(line), line
            while len(piece) == _MAX_LINE_BYTES and not piece.endswith(b"\n"):
                piece = self._file.readline(_MAX_LINE_BYTES)
                length += len(piece)
            if not piece.endswith(b"\n"):
                self.ends_within_a_line = True
                return
            yield line.removesuffix(b"\n") + b"\n", length


@contextmanager
def open_log(path: Path) -> Iterator[OpenLog]:
    source = sources.inspect(str(path))
    with path.open("rb") as file:
        yield OpenLog(source, file)


# Sending


class Shipper:
    """`options.logs` is the one log, and `options.site` is OWN_HOST for this site."""

    def __init__(
        self, options: Options, positions: Positions, warn: Callable[[str], None], *, follow: bool
    ) -> None:
        self._options, self._positions, self._follow, self._warn = options, positions, follow, warn
        self._log = Path(options.logs[0])
        self._is_own = options.site == OWN_HOST
        if self._is_own:
            self._options = replace(
                options, site=own_host(), exclude=(*BACKGROUND_PATHS, *options.exclude)
            )
        self._formatter = LineFormatter(self._options, own=self._is_own)
        self._needs_own_name = self._is_own and not settings.SITE_URL
        self._last_stat: dict[Path, tuple[int, int, int]] = {}
        self._host = options.site
        self.counts = LineCounts()
        self.sent = 0
        self.ends_within_a_line = False

    def run(self) -> None:
        self._catch_up(is_following=False)
        while self._follow:
            time.sleep(POLL_SECONDS)
            self._catch_up(is_following=True)

    def _catch_up(self, *, is_following: bool) -> None:
        if self._positions.is_first_run:
            self._skip_old_copies()
        for file in [*rotated_copies(self._log), self._log]:
            try:
                self._ship_if_changed(file)
            except (SessionizerError, OSError) as error:
                if file == self._log and not is_following:
                    raise
                if file.exists():  # Else it is being rotated.
                    self._warn(f"{error} It is read again when it changes.")

    def _skip_old_copies(self) -> None:
        passed = []
        for file in rotated_copies(self._log):
            with suppress(SessionizerError, OSError), open_log(file) as copy:
                if copy.head:
                    passed.append(Position(is_passed_over=True))
                    passed[-1].set_head(copy.head)
        self._positions.save(*passed)
        self._positions.is_first_run = False

    def _ship_if_changed(self, file: Path) -> None:
        status = file.stat()
        state = (status.st_ino, status.st_size, status.st_mtime_ns)
        if self._last_stat.get(file) != state:
            self._last_stat[file] = state
            with open_log(file) as log_file:
                position = self._positions.find(log_file.head)
                if file == self._log or not position.is_passed_over:
                    self._ship(log_file, position)
                self.ends_within_a_line = log_file.ends_within_a_line

    def _ship(self, log_file: OpenLog, position: Position) -> None:
        lines, log = log_file.lines_after(position), None
        while batch := list(islice(lines, BATCH_LINES)):
            if log is None:
                if (log := registry.detect_format(log_file.source, self._options)) is None:
                    return  # It was emptied meanwhile.
                self._learn_own_name(log_file)
            self._ship_batch(batch, log, log_file, position)

    def _learn_own_name(self, log_file: OpenLog) -> None:
        """Without BOOKHALL_URL, only the log can tell which referrers are this site's pages."""
        if self._needs_own_name:
            with suppress(SessionizerError):
                name, _ = sampler.find_site(replace(self._options, logs=(log_file.source.path,)))
                if name != UNKNOWN_SITE:
                    self._options, self._needs_own_name = replace(self._options, site=name), False
                    self._formatter = LineFormatter(self._options, own=True)

    def _ship_batch(
        self,
        batch: list[tuple[bytes, int]],
        log: registry.Log,
        log_file: OpenLog,
        position: Position,
    ) -> None:
        before, texts = position.lines, [text for text, _ in batch]
        lines = pl.concat(registry.line_batches(b"".join(texts), before + 1))
        records = registry.read_records(
            lines, registry.make_parser(log.log_format, self._options, position.directive)
        )
        views = filter_page_views(records, self._options, self.counts, log)

        def advance_to(line: int) -> None:
            passed = slice(position.lines - before, line - before)
            directives = w3c.directives_in(b"".join(texts[passed]))
            position.directive = [position.directive, *directives][-1]
            position.offset += sum(length for _, length in batch[passed])
            position.lines, position.is_passed_over = line, False
            position.set_head(log_file.head[: position.offset])
            self._positions.save(position)

        if views.height:
            finished = self._formatter.format(views)["text"].to_list()
            # Saved first, so that a run after a kill sends under the same name.
            position.set_head(log_file.head[: position.offset + sum(length for _, length in batch)])
            self._positions.save(position)
            self._send(finished, position, lambda sent: advance_to(views["line"][sent - 1]))
        advance_to(before + len(batch))

    def _send(
        self, lines: Sequence[str], position: Position, on_taken: Callable[[int], None]
    ) -> None:
        """Waits for as long as the collector's list has no room.

        `on_taken` is told how many lines have gone so far, and moves `position` past them.
        """
        done, since, warned = 0, time.monotonic(), ""
        while done < len(lines):
            waited = time.monotonic() - since
            try:
                with _signals_deferred():
                    if taken := self._offer(lines[done:], position):
                        done, since, warned = done + taken, time.monotonic(), ""
                        self.sent += taken
                        on_taken(done)
                        continue
                warning = _LIST_FULL if waited >= FULL_WARNING_SECONDS else ""
            except AuthenticationError:
                raise
            except RedisError as error:
                if waited >= OUTAGE_TIMEOUT_SECONDS and warned == _REDIS_DOWN and not self._follow:
                    raise Refusal(f"Redis cannot be used: {error} Run again to go on.") from error
                warning = _REDIS_DOWN
            if warning and warning != warned:
                self._warn(warned := warning)
            time.sleep(PAUSE_SECONDS)

    def _offer(self, lines: Sequence[str], position: Position) -> int:
        """Numbered by the place in the log, so Redis knows a repeat after a time-out or a kill."""
        taken = queue.offer(self._host, lines, sender=position.sender, number=position.lines + 1)
        return min(taken, len(lines))  # The first try may have had other options.


@contextmanager
def _signals_deferred() -> Iterator[None]:
    """A stop between sending lines and noting it would have them sent again."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    caught: list[int] = []
    before = [
        signal.signal(stop, lambda number, _: caught.append(number)) for stop in _STOP_SIGNALS
    ]
    try:
        yield
    finally:
        for stop, handler in zip(_STOP_SIGNALS, before, strict=True):
            signal.signal(stop, handler)
        for number in caught[:1]:
            signal.raise_signal(number)
