"""Keeps a home's processes running until told to stop."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NoReturn

from core.errors import Refusal
from core.files import try_lock
from project.home import Home
from project.launcher.processes import Address
from project.launcher.servers import Server, ensure_running
from project.launcher.service import Service

CHECK_SECONDS = 0.25
# A process that stops again within this time is restarted at longer and longer intervals.
STEADY_SECONDS = 3.0
MAX_RESTART_WAIT_SECONDS = 10.0


@contextmanager
def supervisor_lock(home: Home, address: Address) -> Iterator[None]:
    with (home.run / "up.lock").open("a+") as lock:
        if not try_lock(lock):
            lock.seek(0)
            raise Refusal(
                f"Bookhall is already running on {home.path} ({lock.read().strip()}). "
                "Stop it first, or set BOOKHALL_HOME to another folder for a second site."
            )
        lock.truncate(0)
        print(f"process {os.getpid()}, at {address.url}", file=lock, flush=True)
        yield


@dataclass
class Backoff:
    last: float = float("-inf")
    wait: float = 0.0

    def is_due(self) -> bool:
        since = time.monotonic() - self.last
        if since < self.wait:
            return False
        stopped_soon = since < self.wait + STEADY_SECONDS
        self.wait = min(2 * self.wait + 0.5, MAX_RESTART_WAIT_SECONDS) if stopped_soon else 0.0
        self.last = time.monotonic()
        return True


def supervise(
    home: Home,
    services: Sequence[Service],
    *,
    say: Callable[[str], object],
    restarted: Callable[[Service], object],
) -> NoReturn:
    restarts = {service: Backoff() for service in services}
    while True:
        time.sleep(CHECK_SECONDS)
        for service in services:
            if service.is_running() or not restarts[service].is_due():
                continue
            say(f"The {service.name} process stopped. Starting it again.")
            try:
                if isinstance(service, Server):
                    ensure_running(home, [service])
                else:
                    service.start()
            except (Refusal, OSError) as error:
                say(str(error))
            else:
                restarted(service)
