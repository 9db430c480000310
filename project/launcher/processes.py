"""The site's own processes: web server, Celery workers, beat and log collector."""

import errno
import json
import os
import resource
import socket
import warnings
from contextlib import closing, suppress
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException

import psutil
from django.conf import settings

from core.errors import Refusal
from project.celery import LONG_QUEUE, SHORT_QUEUE
from project.environment import mysql, positive, setting
from project.home import Home
from project.launcher.forks import PythonService
from project.launcher.service import gigabytes_of_memory

EVERY_INTERFACE = {"0.0.0.0": "127.0.0.1", "::": "::1"}


@dataclass(frozen=True)
class Address:
    """Where the web server listens."""

    host: str
    port: int

    @property
    def local_host(self) -> str:
        return EVERY_INTERFACE.get(self.host, self.host)

    @property
    def url(self) -> str:
        return f"http://{_in_url(self.local_host)}:{self.port}"

    def host_names(self) -> list[str]:
        """The names by which a browser can reach this address, for ALLOWED_HOSTS."""
        if self.host not in EVERY_INTERFACE:
            return [_in_url(self.host)]
        addresses = [
            _in_url(found.address.partition("%")[0])
            for interface in psutil.net_if_addrs().values()
            for found in interface
            if found.family in (socket.AF_INET, socket.AF_INET6)
        ]
        return [self.host, socket.gethostname(), *addresses]

    def require_free(self) -> None:
        if not 1 <= self.port <= 65535:
            raise Refusal(f"There is no port {self.port}. Choose one from 1 to 65535.")
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        with socket.socket(family) as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            try:
                probe.bind((self.host, self.port))
            except OSError as error:
                if error.errno == errno.EADDRINUSE:
                    raise Refusal(
                        f"Port {self.port} is in use by another program. "
                        "Stop that program, or choose another port with --port."
                    ) from error
                raise Refusal(
                    f"Cannot listen on {self.host}, port {self.port}: {error.strerror}."
                ) from error


def _in_url(host: str) -> str:
    return f"[{host}]" if ":" in host else host


CELERY = ["celery", "--app=project.celery", "--quiet", "--skip-checks"]
# Each open stream is a file, and a shell often allows only 1,024. macOS allows no more than this.
OPEN_FILES = 10_240


def _process_count(name: str) -> int:
    default = min(os.cpu_count() or 1, gigabytes_of_memory(), 4)
    return setting(name, str(default), positive, "a whole number above 0")


def allow_many_open_files() -> None:
    """For this process and those it starts, as far as the hard limit allows."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = OPEN_FILES if hard == resource.RLIM_INFINITY else min(OPEN_FILES, hard)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


class Web(PythonService):
    def __init__(self, home: Home, address: Address) -> None:
        super().__init__(home, "web")
        self.address = address
        self.logging_file = home.run / "logging.json"

    def prepare(self) -> None:
        allow_many_open_files()
        self.logging_file.write_text(json.dumps(settings.LOGGING))

    def run(self) -> None:
        # Its settings were read by `up`, whose statements may take their time.
        if "mysql" in (database := settings.DATABASES["default"])["ENGINE"]:
            database.update(mysql(database))
        super().run()

    def command(self) -> list[str]:
        proxies = ",".join(settings.TRUSTED_PROXIES)
        return [
            *("uvicorn", "project.asgi:application"),
            f"--host={self.address.host}",
            f"--port={self.address.port}",
            f"--workers={_process_count('BOOKHALL_WEB_PROCESSES')}",
            "--lifespan=on",
            "--ws=none",
            *([f"--forwarded-allow-ips={proxies}"] if proxies else []),
            f"--log-config={self.logging_file}",
            "--no-access-log",
            "--no-server-header",
            # Without it, one open connection keeps uvicorn alive after SIGTERM.
            "--timeout-graceful-shutdown=3",
        ]

    def is_ready(self) -> bool:
        try:
            with closing(HTTPConnection(self.address.local_host, self.address.port, 5)) as site:
                site.request("GET", "/healthz", headers={"Host": "localhost"})
                status = site.getresponse().status
                # With Redis full, public pages are still served.
                return status in (HTTPStatus.OK, HTTPStatus.SERVICE_UNAVAILABLE)
        except (OSError, HTTPException):
            return False


class Worker(PythonService):
    # Work that is cut short is delivered again, so it need not be waited for.
    stop_seconds = 4.0

    def __init__(self, home: Home, name: str = "worker") -> None:
        super().__init__(home, name)

    def command(self) -> list[str]:
        return [
            *CELERY,
            "worker",
            f"--hostname={self.name}-{os.getpid()}@%h",
            "--without-gossip",
            "--without-mingle",
            *self.options(),
        ]

    def run(self) -> None:
        # `up` gives this warning itself, in one line.
        warnings.filterwarnings("ignore", "You're running the worker with superuser")
        super().run()

    def options(self) -> list[str]:
        processes = _process_count("BOOKHALL_WORKER_PROCESSES")
        return [f"--queues={LONG_QUEUE}", f"--concurrency={processes}"]


class ShortWorker(Worker):
    """Uses threads, which take less memory, since its tasks mostly wait for other servers."""

    def __init__(self, home: Home) -> None:
        super().__init__(home, "short-worker")

    def options(self) -> list[str]:
        # Beat sends a dozen at once, and Celery fetches for threads only once a second.
        fetching = "--prefetch-multiplier=8"
        return [f"--queues={SHORT_QUEUE}", "--pool=threads", "--concurrency=4", fetching]


class Beat(PythonService):
    stop_seconds = 4.0

    def __init__(self, home: Home) -> None:
        super().__init__(home, "beat")

    def prepare(self) -> None:
        # A killed beat can leave this unreadable, and every job catches up by itself.
        for file in self.home.run.glob("beat-schedule*"):
            file.unlink()

    def command(self) -> list[str]:
        return [*CELERY, "beat", "--schedule=beat-schedule"]


class Collector(PythonService):
    def __init__(self, home: Home) -> None:
        super().__init__(home, "collector")

    def command(self) -> list[str]:
        return ["analytics.logs"]
