"""A real `bookhall up --mysql` on loopback, and a light client for its API."""

import json
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from benchmarks.site import throwaway_site

LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class RunningSite:
    home: Path
    port: int

    def pid(self, name: str) -> int | None:
        try:
            return int((self.home / "run" / f"{name}.pid").read_text())
        except FileNotFoundError:
            return None


@contextmanager
def running_site() -> Iterator[RunningSite]:
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        port = probe.getsockname()[1]
    with throwaway_site() as home, (home / "up.log").open("w") as log:
        command = [str(Path(sys.executable).with_name("bookhall")), "up", "--mysql"]
        up = subprocess.Popen([*command, f"--port={port}"], stdout=log, stderr=log)
        try:
            deadline = time.monotonic() + 180
            while "is ready" not in (said := (home / "up.log").read_text()):
                if up.poll() is not None or time.monotonic() > deadline:
                    sys.exit(f"The site did not start:\n{said}")
                time.sleep(0.1)
            yield RunningSite(home, port)
        finally:
            up.terminate()
            up.wait()
            said = (home / "up.log").read_text()
            if errors := [line for line in said.splitlines() if "ERROR" in line]:
                print(f"The site logged {len(errors)} errors:", *errors[:5], sep="\n  ")


def make_members(prefix: str, count: int) -> dict[str, str]:
    """Their tokens, by username."""
    from django.db import transaction

    from accounts import tokens
    from accounts.models import Member

    with transaction.atomic():
        names = [f"{prefix}{number}" for number in range(count)]
        return {name: tokens.issue(Member.objects.create(username=name)) for name in names}


class Api:
    """One connection, kept alive. It takes far less of the processors than httpx would."""

    def __init__(self, site: RunningSite) -> None:
        self.connection = HTTPConnection(LOOPBACK, site.port, timeout=30)

    def call(self, token: str, method: str, path: str, body: object = None) -> tuple[int, Any]:
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        data = None if body is None else json.dumps(body).encode()
        try:
            self.connection.request(method, f"/api/v1{path}", data, headers)
            response = self.connection.getresponse()
            answer = response.read()
        except BaseException:
            self.connection.close()
            raise
        is_json = "json" in response.getheader("Content-Type", "")
        return response.status, json.loads(answer) if answer and is_json else None
