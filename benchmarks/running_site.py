"""A real `bookhall up --mysql` on loopback, and a light client for its API."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPResponse
from pathlib import Path
from typing import Any

from benchmarks.site import throwaway_site

LOOPBACK = "127.0.0.1"
BOOKHALL = str(Path(sys.executable).with_name("bookhall"))
PATIENCE_SECONDS = 180


@dataclass
class RunningSite:
    home: Path
    port: int
    up: subprocess.Popen[bytes] | None = None

    @property
    def said(self) -> str:
        return (self.home / "up.log").read_text()

    def pid(self, name: str) -> int | None:
        try:
            return int((self.home / "run" / f"{name}.pid").read_text())
        except FileNotFoundError:
            return None

    def start(self) -> None:
        with (self.home / "up.log").open("a") as log:
            starts = self.said.count("is ready at")
            command = [BOOKHALL, "up", "--mysql", f"--port={self.port}"]
            self.up = subprocess.Popen(command, stdout=log, stderr=log)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self.said.count("is ready at") == starts:
            if self.up.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"The site did not start:\n{self.said[-5000:]}")
            time.sleep(0.1)

    def kill(self, name: str) -> None:
        """Returns when it is started again: `up` here, as systemd would; the rest by `up`."""
        if name == "up" and self.up:
            self.up.kill()
            self.up.wait()
            self.start()
            return
        pid, deadline = self.pid(name), time.monotonic() + PATIENCE_SECONDS
        assert pid, f"{name} is not running."
        os.kill(pid, signal.SIGKILL)
        while self.pid(name) in (pid, None):
            assert time.monotonic() < deadline, f"{name} was not started again."
            time.sleep(0.01)


@contextmanager
def running_site(**settings: str) -> Iterator[RunningSite]:
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        port = probe.getsockname()[1]
    with throwaway_site() as home:
        os.environ.update(settings)
        site = RunningSite(home, port)
        try:
            site.start()
            yield site
        finally:
            if site.up:
                site.up.terminate()
                site.up.wait()
            said = site.said.splitlines()
            # Django logs each 503 as an error, and they are what an outage should give.
            if errors := [line for line in said if "ERROR" in line and "Unavailable" not in line]:
                print(f"The site logged {len(errors)} errors:", *errors[:5], sep="\n  ")


def make_members(prefix: str, count: int) -> dict[str, str]:
    """Their tokens, by username."""
    from django.db import transaction

    from accounts import tokens
    from accounts.models import Member

    with transaction.atomic():
        names = [f"{prefix}{number}" for number in range(count)]
        return {name: tokens.issue_token(Member.objects.create(username=name)) for name in names}


class Api:
    """One connection, kept alive. It takes far less of the processors than httpx would."""

    def __init__(self, site: RunningSite) -> None:
        self.connection = HTTPConnection(LOOPBACK, site.port, timeout=30)

    def ask(
        self, method: str, path: str, data: bytes | None, headers: dict[str, str]
    ) -> tuple[HTTPResponse, bytes]:
        try:
            self.connection.request(method, path, data, headers)
            response = self.connection.getresponse()
            return response, response.read()
        except BaseException:
            self.connection.close()
            raise

    def call(self, token: str, method: str, path: str, body: object = None) -> tuple[int, Any]:
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        data = None if body is None else json.dumps(body).encode()
        response, answer = self.ask(method, f"/api/v1{path}", data, headers)
        is_json = "json" in response.getheader("Content-Type", "")
        return response.status, json.loads(answer) if answer and is_json else None
