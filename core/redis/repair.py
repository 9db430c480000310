"""Finds derived keys that disagree with SQL and rebuilds them, and decides when that is needed.

A repair is needed when Redis has restarted, or when a process has asked for one because a write
to Redis may have been missed.
"""

import secrets
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from threading import Event, Thread
from typing import Any

from redis import RedisError

from core.batches import batched
from core.redis.client import BackgroundRetry, redis
from core.redis.derived import Derived
from core.redis.keys import DECLARED, Expiring

# A random value for the latest request for a repair. If it is lost, a repair runs.
REQUESTED = Expiring("core:repair:requested", ttl=timedelta(days=1))
# The Redis run id and the request at the last repair. If it is lost, a repair runs.
COMPLETED = Expiring("core:repair:completed", ttl=timedelta(days=1))
# The lock of a running repair. It is short and is renewed, so a killed repair soon frees it.
LOCK = Expiring("core:repair:lock", ttl=timedelta(seconds=15))
RENEW_SECONDS = 5.0

# Call `repair_request.start()` when a write to Redis may have been missed.
repair_request = BackgroundRetry(
    lambda: redis().set(REQUESTED.name(), secrets.token_hex(8), ex=REQUESTED.seconds)
)


def _state() -> bytes:
    # Redis takes a new `run_id` at each start. That reveals a restart, a replica that took
    # over and an old snapshot, whoever runs the server.
    return f"{redis().info('server')['run_id']} {redis().get(REQUESTED.name())!r}".encode()


def needs_repair() -> bool:
    return redis().get(COMPLETED.name()) != _state()


def run_repair(repair: Callable[[], object]) -> None:
    """Runs `repair`, unless one is running anywhere. A request made meanwhile stays pending."""
    lease = redis().lock(LOCK.name(), timeout=LOCK.seconds, thread_local=False)
    if not lease.acquire(blocking=False):
        return
    finished = Event()

    def renew_lease() -> None:
        while not finished.wait(RENEW_SECONDS):
            with suppress(RedisError):
                lease.reacquire()

    Thread(target=renew_lease, name="repair-lease", daemon=True).start()
    try:
        state = _state()
        repair()
        redis().set(COMPLETED.name(), state, ex=COMPLETED.seconds)
    finally:
        finished.set()
        with suppress(RedisError):
            lease.release()


# A key lags SQL between a commit and its after-commit write, and a busy key nearly always does.
# So drift is a difference that is still the same after each of these pauses.
PAUSES = (0.05, 0.15, 0.3, 0.5, 1.0)
BATCH_SIZE = 200


@dataclass
class RepairResult:
    pattern: str
    compared: int = 0
    drifted: list[str] = field(default_factory=list)


def repair_derived_keys(*, check_only: bool = False) -> list[RepairResult]:
    """A key that does not exist is not drift: its next reader builds it."""
    comparisons = [_Comparison(key) for key in DECLARED.values() if isinstance(key, Derived)]
    for pause in PAUSES:
        if any(each.suspects for each in comparisons):
            time.sleep(pause)
            for each in comparisons:
                each.compare_again()
    if not check_only:
        for each in comparisons:
            each.rebuild()
    return [each.result() for each in comparisons]


class _Comparison:
    """Compares all the keys of one declaration with SQL."""

    def __init__(self, key: Derived[Any, Any]) -> None:
        self.key = key
        self.compared = 0
        self.strays: set[str] = set()  # Keys under its prefix that no reader would ask for.
        self.suspects: dict[Any, set[int]] = {}
        for suffixes in batched(key.existing(), BATCH_SIZE):
            self.compared += len(suffixes)
            self.strays.update(key.name(each) for each in suffixes if not key.is_valid_suffix(each))
            self.suspects |= self._differences(map(key.part, filter(key.is_valid_suffix, suffixes)))

    def _differences(self, parts: Iterable[Any]) -> dict[Any, set[int]]:
        found: dict[Any, set[int]] = {}
        for batch in batched(parts, BATCH_SIZE):
            found |= self.key.drifted(batch)
        return found

    def compare_again(self) -> None:
        now = self._differences(self.suspects)
        self.suspects = {part: same for part in now if (same := now[part] & self.suspects[part])}

    def rebuild(self) -> None:
        for name in self.strays:
            redis().unlink(name.encode(errors="surrogateescape"))
        for parts in batched(self.suspects, BATCH_SIZE):
            self.key.rebuild(parts)

    def result(self) -> RepairResult:
        names = [*map(self.key.name, self.suspects), *sorted(self.strays)]
        return RepairResult(self.key.pattern, self.compared, names)
