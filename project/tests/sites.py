"""Drives the real `bookhall` command on a home of its own."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import httpx
import psutil
import pytest
from django.conf import settings as django_settings

from project.tests import homes

PROGRAM = Path(sys.executable).with_name("bookhall")
# The kind of database that this run of the tests is on.
DATABASE = os.environ.get("TEST_DATABASE") or "mysql"
# For the tests that share the `site` fixture, which only one worker should start.
ON_THE_DEMO_SITE = [pytest.mark.slow, pytest.mark.xdist_group("demo-site")]


def eventually(check, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "It did not happen in time."
        time.sleep(0.1)
    return result


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def external_servers():
    """Settings that name the tests' own MariaDB and Redis, as a site names external ones."""
    database = quote(str(django_settings.HOME.mysql_socket), safe="")
    return {
        "DATABASE_URL": f"mysql://root@{database}/bookhall",
        "REDIS_URL": f"unix://{django_settings.HOME.redis_socket}?db=4",
    }


class Site:
    def __init__(self, folder, *, home="home", program=None, database=None, **settings):
        """`database` is "sqlite" or "mysql" for a home that starts with a migrated one."""
        self.folder, self.home, self.port = folder, folder / home, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.program = program or PROGRAM
        inherited = {k: v for k, v in os.environ.items() if k != "DJANGO_SETTINGS_MODULE"}
        few = {"BOOKHALL_WEB_PROCESSES": "1", "BOOKHALL_WORKER_PROCESSES": "1"}
        self.env = {**inherited, **few, "BOOKHALL_HOME": str(self.home), **settings}
        self.log = folder / f"up-{self.port}.log"
        self.process = None
        if database == "sqlite":
            homes.copy_part("bookhall.sqlite3", self.home)
        elif database == "mysql":
            homes.copy_part("mysql", self.home)
            (self.home / "use-mysql").touch()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        if self.process and self.process.poll() is None:
            self.interrupt()
        for process in self.processes():
            process.kill()

    def run(self, *arguments, **settings):
        return subprocess.run(
            [self.program, *map(str, arguments)],
            env=self.env | settings,
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=120,
        )

    def call(self, function, *arguments):
        """Runs a function of `scenarios` in this site, and returns its result."""
        code = (
            f"import json; from {function.__module__} import {function.__name__} as function; "
            f"print(json.dumps(function(*{arguments!r})))"
        )
        done = self.run("shell", "-v0", "--no-imports", "-c", code)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout.splitlines()[-1])

    def up(self, *options):
        return self.launch(*options).ready()

    def launch(self, *options):
        if not list(self.home.glob("static/*")) and self.program == PROGRAM:
            homes.copy_part("static", self.home)
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [self.program, "up", "--port", str(self.port), *options],
                env=self.env,
                cwd=self.folder,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        return self

    def ready(self):
        eventually(lambda: "is ready" in self.said or self.process.poll() is not None, 120)
        assert self.process.poll() is None, self.said
        return self

    def interrupt(self):
        """Ctrl-C, as a terminal sends it: to the whole foreground group."""
        os.killpg(self.process.pid, signal.SIGINT)
        return self.process.wait(90)

    @property
    def said(self):
        return self.log.read_text()

    @property
    def owner_link(self):
        return re.search(r"http\S+/claim/\S+", self.said)[0]

    def token_header(self, username):
        return {"Authorization": f"Bearer {self.run('token', username, '--create').stdout.strip()}"}

    def request(self, method, path, **options):
        return httpx.request(method, self.url + path, trust_env=False, timeout=30, **options)

    def get(self, path, **options):
        return self.request("GET", path, **options)

    def is_healthy(self):
        with suppress(httpx.TransportError):
            return self.get("/healthz").status_code == 200
        return False

    def pid(self, name):
        with suppress(FileNotFoundError):
            return int((self.home / "run" / f"{name}.pid").read_text())

    def processes(self):
        """Every process that works inside this home."""
        found = psutil.process_iter(["cwd"])
        return [p for p in found if p.info["cwd"] and Path(p.info["cwd"]).is_relative_to(self.home)]
