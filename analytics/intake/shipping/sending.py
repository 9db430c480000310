"""Lines into the collector's list, waiting for as long as it has no room."""

import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from redis import AuthenticationError, RedisError

from analytics.intake.shipping.positions import Position
from analytics.logs import queue
from core.errors import Refusal

PAUSE_SECONDS = 0.2
FULL_PATIENCE_SECONDS = 10
OUTAGE_PATIENCE_SECONDS = 120
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_FULL = "The list is full and no collector is emptying it. Is `bookhall up` running? Waiting."
_AWAY = "Redis does not take the lines. Is REDIS_URL right, and the site running? Waiting."


class Sender:
    def __init__(self, host: str, tell: Callable[[str], None], *, never_gives_up: bool) -> None:
        self._host, self._tell, self._never_gives_up = host, tell, never_gives_up
        self.sent = 0

    def send(
        self, lines: Sequence[str], position: Position, on_taken: Callable[[int], None]
    ) -> None:
        """`on_taken` is told how many have gone so far, and moves `position` past them."""
        done, since, told = 0, time.monotonic(), ""
        while done < len(lines):
            waited = time.monotonic() - since
            try:
                with _stops_put_off():
                    if taken := self._offer(lines[done:], position):
                        done, since, told = done + taken, time.monotonic(), ""
                        self.sent += taken
                        on_taken(done)
                        continue
                trouble = _FULL if waited >= FULL_PATIENCE_SECONDS else ""
            except AuthenticationError:
                raise
            except RedisError as error:
                if waited >= OUTAGE_PATIENCE_SECONDS and told == _AWAY and not self._never_gives_up:
                    raise Refusal(f"Redis cannot be used: {error} Run again to go on.") from error
                trouble = _AWAY
            if trouble and trouble != told:
                self._tell(told := trouble)
            time.sleep(PAUSE_SECONDS)

    def _offer(self, lines: Sequence[str], position: Position) -> int:
        """Numbered by the place in the log, so Redis knows a repeat after a time-out or a kill."""
        taken = queue.offer(self._host, lines, sender=position.sender, number=position.lines + 1)
        return min(taken, len(lines))  # The first try may have had other options.


@contextmanager
def _stops_put_off() -> Iterator[None]:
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
