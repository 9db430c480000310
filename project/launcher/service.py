"""A long-running process of a home, known by its file `run/NAME.pid`."""

import os
import signal
import subprocess
import time
from collections.abc import Iterable
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Protocol

import psutil

from core.errors import Refusal
from project.home import Home

POLL_SECONDS = 0.05


def gigabytes_of_memory() -> int:
    return max(1, round(psutil.virtual_memory().total / 2**30))


class Child(Protocol):
    pid: int

    def poll(self) -> int | None: ...


class Service:
    """Any command on the home can find, stop or restart it, whichever one started it."""

    start_seconds = 60.0
    stop_seconds = 8.0
    logs_to_file = False
    environment: dict[str, str] = {}

    def __init__(self, home: Home, name: str) -> None:
        self.home = home
        self.name = name
        self.pid_file = home.run / f"{name}.pid"
        self.log_file = home.logs / f"{name}.log"
        self._child: Child | None = None

    def command(self) -> list[str]:
        raise NotImplementedError

    def prepare(self) -> None:
        """Make what the process needs on disk."""

    def is_ready(self) -> bool:
        return True

    def is_running(self) -> bool:
        pid = self._recorded_pid()
        return pid is not None and self._is_in_group(pid, group=pid)

    def start(self) -> None:
        self.kill()  # A process that died may have left its children.
        self.prepare()
        self._child = self.launch()
        draft = self.pid_file.with_suffix(".draft")
        draft.write_text(f"{self._child.pid}\n")
        draft.replace(self.pid_file)

    def launch(self) -> Child:
        """In a group of its own: Ctrl-C passes it by, and its children can be found."""
        with self.log_file.open("ab") if self.logs_to_file else nullcontext() as log:
            return subprocess.Popen(
                self.command(),
                cwd=self.home.run,
                env=os.environ | self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + self.start_seconds
        while not self.is_ready():
            if not self.is_running() or time.monotonic() > deadline:
                raise Refusal(f"The {self.name} process did not start.{self._end_of_log()}")
            time.sleep(POLL_SECONDS)

    def ask_to_stop(self) -> None:
        if (pid := self._recorded_pid()) and self.is_running():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGTERM)

    def kill(self) -> None:
        """End the process and all its children at once."""
        if (pid := self._recorded_pid()) is not None:
            while any(self._is_in_group(other, group=pid) for other in psutil.pids()):
                with suppress(ProcessLookupError):
                    os.killpg(pid, signal.SIGKILL)
                time.sleep(POLL_SECONDS)
        if self._child:
            self._child.poll()
        self.pid_file.unlink(missing_ok=True)

    def _recorded_pid(self) -> int | None:
        try:
            return int(self.pid_file.read_text())
        except (FileNotFoundError, ValueError):
            return None

    def _is_in_group(self, pid: int, *, group: int) -> bool:
        # Ids are reused, and homes get copied: only a process working in this home is ours.
        try:
            if os.getsid(pid) != group:
                return False
            return Path(psutil.Process(pid).cwd()).is_relative_to(self.home.path)
        except (OSError, psutil.Error):
            return False

    def _end_of_log(self) -> str:
        if not self.logs_to_file:
            return ""
        lines = self.log_file.read_text(errors="replace").splitlines()[-8:]
        return "\n".join([f" {self.log_file} ends:", *lines])


def stop(services: Iterable[Service]) -> None:
    """Let them finish their work, side by side, then kill whatever is left."""
    services = list(services)
    began = time.monotonic()
    for service in services:
        service.ask_to_stop()
    for service in services:
        while service.is_running() and time.monotonic() < began + service.stop_seconds:
            time.sleep(POLL_SECONDS)
        service.kill()
