"""The throwaway site that a benchmark fills and asks: in this process, or running on loopback."""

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
from functools import cache
from http.client import HTTPConnection, HTTPResponse
from io import StringIO
from pathlib import Path
from typing import Any
from urllib.parse import urlencode
from wsgiref.util import setup_testing_defaults

from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.core.management import call_command
from django.db import connection, connections, transaction
from django.test import Client

from accounts.models import Member
from accounts.tokens import issue_token
from benchmarks.harness import BOOKHALL
from core.redis.client import redis
from project.launcher.servers import private_servers

LOOPBACK = "127.0.0.1"
TIMEOUT_SECONDS = 180
SLOWLOG_MICROSECONDS, SLOWLOG_LENGTH = 100, 100_000
USER_AGENT = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"


@contextmanager
def throwaway_site() -> Iterator[None]:
    """Starts MariaDB and Redis for the benchmark's empty home, which `bookhall` commands share."""
    with private_servers(settings.HOME):
        try:
            command("migrate", skip_checks=True)
            command("collectstatic", interactive=False)
            yield
        finally:
            connections.close_all()


def command(name: str, *arguments: str | Path, **options: Any) -> None:
    """Runs a management command quietly, in this process."""
    call_command(name, *map(str, arguments), stdout=StringIO(), verbosity=0, **options)


def execute(*statements: str) -> None:
    """SQL with no check of foreign keys, to fill a large site quickly and to time peers."""
    with connection.constraint_checks_disabled(), connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)


def execute_many(statement: str, rows: list[Any]) -> None:
    with connection.cursor() as cursor:
        cursor.executemany(statement, rows)


def make_members(prefix: str, count: int) -> dict[str, str]:
    """Their tokens, by username."""
    with transaction.atomic():
        names = [f"{prefix}{number}" for number in range(count)]
        return {name: issue_token(Member.objects.create(username=name)) for name in names}


def reset_slowlog() -> None:
    redis().config_set("slowlog-log-slower-than", SLOWLOG_MICROSECONDS)
    redis().config_set("slowlog-max-len", SLOWLOG_LENGTH)
    redis().slowlog_reset()


def slowest_redis_command() -> tuple[float, str]:
    """Its milliseconds and its first words, since `reset_slowlog`."""
    entries = [(e["duration"], e["command"]) for e in redis().slowlog_get(SLOWLOG_LENGTH)]
    microseconds, words = max(entries, default=(SLOWLOG_MICROSECONDS, b"none took longer"))
    return microseconds / 1000, words[:40].decode(errors="replace")


# Requests in this process


def browser(member: Member | None = None, **headers: str) -> Client:
    client = Client(headers={"Host": "localhost", **headers})
    if member:
        client.force_login(member)
    return client


def session_cookie(member: Member) -> str:
    return f"sessionid={browser(member).session.session_key}"


def open_page(client: Client, address: str, expect: bytes = b"") -> None:
    _check(address, client.get(address), expect)


_handler = cache(WSGIHandler)


def get(path: str, query: dict[str, str] | None = None, expect: bytes = b"", **meta: str) -> None:
    """A request through Django's whole stack, without the test client's own cost."""
    request = {"PATH_INFO": path, "QUERY_STRING": urlencode(query or {}), "HTTP_HOST": "localhost"}
    setup_testing_defaults(request)
    response = _handler()(request | meta, lambda *answer: len)
    response.close()
    _check(f"{path}?{request['QUERY_STRING']}", response, expect)


def _check(address: str, response: Any, expect: bytes) -> None:
    if response.status_code != 200 or expect not in response.content:
        sys.exit(f"{address} answered {response.status_code}; wanted 200 with {expect!r}.")


# A real `bookhall up --mysql`


@dataclass
class RunningSite:
    home: Path
    port: int
    up: subprocess.Popen[bytes] | None = None

    @property
    def log(self) -> str:
        return (self.home / "up.log").read_text()

    def pid(self, name: str) -> int | None:
        try:
            return int((self.home / "run" / f"{name}.pid").read_text())
        except FileNotFoundError:
            return None

    def start(self) -> None:
        with (self.home / "up.log").open("a") as log:
            starts = self.log.count("is ready at")
            command = [BOOKHALL, "up", "--mysql", f"--port={self.port}"]
            self.up = subprocess.Popen(command, stdout=log, stderr=log)
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while self.log.count("is ready at") == starts:
            if self.up.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"The site did not start:\n{self.log[-5000:]}")
            time.sleep(0.1)

    def kill(self, name: str) -> None:
        """Returns when it is started again: `up` here, as systemd would; the rest by `up`."""
        if name == "up" and self.up:
            self.up.kill()
            self.up.wait()
            self.start()
            return
        pid, deadline = self.pid(name), time.monotonic() + TIMEOUT_SECONDS
        assert pid, f"{name} is not running."
        os.kill(pid, signal.SIGKILL)
        while self.pid(name) in (pid, None):
            assert time.monotonic() < deadline, f"{name} was not started again."
            time.sleep(0.01)


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def start_site(home: Path) -> Iterator[RunningSite]:
    site = RunningSite(home, free_port())
    (home / "up.log").write_text("")
    try:
        site.start()
        yield site
    finally:
        if site.up:
            site.up.terminate()
            site.up.wait()
        # Django logs each 503 as an error, and they are what an outage should give.
        lines = site.log.splitlines()
        if errors := [
            n for n, line in enumerate(lines) if "ERROR" in line and "Unavail" not in line
        ]:
            print(f"The site logged {len(errors)} errors:", *lines[errors[0] :][:30], sep="\n  ")


@contextmanager
def running_site(**environment: str) -> Iterator[RunningSite]:
    os.environ.update(environment)
    with throwaway_site(), start_site(settings.HOME.path) as site:
        yield site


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
