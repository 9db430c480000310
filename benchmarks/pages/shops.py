"""Starts each shop on a MariaDB and a Redis of its own, and knows its routes and right answers."""

import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from html import unescape
from http.client import HTTPConnection
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch
from urllib.parse import urlencode

from benchmarks.harness import seeded
from benchmarks.made_up_shop import write_catalogue
from benchmarks.pages.workload import (
    BOOKS_PER_PAGE,
    PIPE,
    Case,
    Catalogue,
    Click,
    Page,
    Visitor,
    choose_visitors,
)
from benchmarks.sites import LOOPBACK, TIMEOUT_SECONDS, start_site
from project.home import Home
from project.launcher.servers import private_servers

GUNICORNS = {"sync": ["--worker-class=sync"], "threads": ["--worker-class=gthread", "--threads=4"]}
RUN_CONTROLLER = """import django
django.setup()
from benchmarks.pages.workload import serve
from benchmarks.pages.{module} import ShopController
serve(ShopController())"""
AGENTS = [
    "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0",
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) "
    "Chrome/138.0.0.0 Safari/537.36",
    "Mozilla/5.0 (iPhone; CPU iPhone OS 18_5 like Mac OS X) AppleWebKit/605.1.15 "
    "(KHTML, like Gecko) Version/18.5 Mobile/15E148 Safari/604.1",
]
CSRF_TOKEN = "benchmark".ljust(32, "0")
ONWARD = "/onward/"
SIGN_IN, SIGN_OUT = "/accounts/login/", "/accounts/logout/"


class Routes(NamedTuple):
    paths: dict[Page, str]
    book_link: str  # A pattern, whose group is the book's number.
    add_form: dict[str, str]


BOOKHALL_ROUTES = Routes(
    {
        Page.BROWSE: "/books/?tags={tag}&sort={sort}&page={page_number}",
        Page.BOOK: "/books/b{book}/",
        Page.ADD: "/cart/add/b{book}/",
        Page.CART: "/cart/",
    },
    r'href="/books/b(\d+)/"',
    {"format": "print"},
)
OSCAR_ROUTES = Routes(
    {
        Page.BROWSE: "/catalogue/category/books/{tag}_{tag_id}/?sort={sort}&page={page_number}",
        Page.BOOK: "/catalogue/b{book}_{book}/",
        Page.ADD: "/basket/add/{book}/",
        Page.CART: "/basket/",
    },
    r'href="/catalogue/b(\d+)_\d+/"',
    {"quantity": "1"},
)
TUNED_OSCAR_ROUTES = OSCAR_ROUTES._replace(
    paths={
        Page.BROWSE: "/tuned/category/{tag}_{tag_id}/?sort={sort}&page={page_number}",
        Page.BOOK: "/tuned/b{book}_{book}/",
    }
)


class Request(NamedTuple):
    path: str
    headers: dict[str, str]
    form: str | None = None

    @property
    def method(self) -> str:
        return "GET" if self.form is None else "POST"

    def text(self, *, is_last: bool) -> str:
        headers = self.headers | {"Host": LOOPBACK} | ({"Connection": "close"} if is_last else {})
        if self.form is not None:
            headers["Content-Length"] = str(len(self.form))
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        return f"{self.method} {self.path} HTTP/1.1\r\n{lines}\r\n{self.form or ''}"


class Expected(NamedTuple):
    status: int
    text: str  # In the body, or in the address of a redirect.


@dataclass
class Remote:
    """Calls the methods of a shop's `workload.Controller`, in its own process."""

    pipe: "Connection[Any, Any]"

    def begin(self, method: str, *arguments: object) -> None:
        self.pipe.send((method, arguments))

    def result(self) -> Any:
        try:
            return self.pipe.recv()
        except (EOFError, ConnectionError):
            sys.exit("A shop's controller failed; its error is above.")

    def call(self, method: str, *arguments: object) -> Any:
        self.begin(method, *arguments)
        return self.result()


@dataclass
class Shop:
    name: str
    routes: Routes
    home: Home
    controller: Remote
    catalogue: Catalogue
    visitors: list[Visitor]
    cookies: dict[bool, list[str]] = field(default_factory=dict)
    ports: dict[str, int] = field(default_factory=dict)  # By the kind of web server.

    def request(self, case: Case, click: Click) -> Request:
        number, cookie = click.visitor.number, f"csrftoken={CSRF_TOKEN}"
        if case.is_member or case.page in (Page.ADD, Page.CART):
            cookie += f"; {self.cookies[case.is_member][number]}"
        headers = {
            "User-Agent": AGENTS[number % len(AGENTS)],
            "Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
            "Accept-Language": "en-US,en;q=0.5",
            # As from a proxy on this machine, so that guests can be told apart.
            "X-Forwarded-For": f"198.18.{number // 256}.{number % 256}",
            "Cookie": cookie,
        }
        tag_id = self.catalogue.tags.get(click.tag)
        path = self.routes.paths[case.page].format(**click._asdict(), tag_id=tag_id)
        if case.page != Page.ADD:
            return Request(path, headers)
        headers["Content-Type"] = "application/x-www-form-urlencoded"
        form = self.routes.add_form | {"csrfmiddlewaretoken": CSRF_TOKEN, "next": ONWARD}
        return Request(path, headers, urlencode(form))

    def check(self, port: int, case: Case, click: Click) -> None:
        """Asks once, and compares the answer with the catalogue."""
        request, wanted = self.request(case, click), expected(case)
        connection = HTTPConnection(LOOPBACK, port, timeout=TIMEOUT_SECONDS)
        connection.request(request.method, request.path, request.form, request.headers)
        response = connection.getresponse()
        text = response.getheader("Location") or unescape(response.read().decode())
        connection.close()
        is_right = response.status == wanted.status and wanted.text in text
        if not (is_right and self._shows(case.page, click, text)):
            sys.exit(
                f"{self.name} answered {request.path} wrongly ({case}), "
                f"with {response.status}:\n{text[:1000]}"
            )

    def _shows(self, page: Page, click: Click, text: str) -> bool:
        books = self.catalogue.books
        linked = list(dict.fromkeys(map(int, re.findall(self.routes.book_link, text))))
        match page:
            case Page.BROWSE:
                return self._is_shelf(click, linked) and all(self._offers(n, text) for n in linked)
            case Page.BOOK:
                return self._offers(click.book, text)
            case Page.CART:
                total = sum(books[number].price for number in click.visitor.cart)
                return sorted(linked) == sorted(click.visitor.cart) and f"${total}" in text
            case Page.ADD:
                return text == ONWARD

    def _offers(self, number: int, text: str) -> bool:
        book = self.catalogue.books[number]
        return book.title in text and f"${book.price}" in text

    def _is_shelf(self, click: Click, shown: list[int]) -> bool:
        """Books that tie may come in any order."""

        def rank(number: int) -> float:
            book = self.catalogue.books[number]
            price = float(book.price)
            return {"price": price, "-price": -price, "newest": -book.year}.get(click.sort, 0)

        tagged, first = self.catalogue.tagged[click.tag], (click.page_number - 1) * BOOKS_PER_PAGE
        ranks = sorted(map(rank, tagged))[first : first + BOOKS_PER_PAGE]
        return tagged.issuperset(shown) and [rank(number) for number in shown] == ranks


def expected(case: Case) -> Expected:
    if case.page == Page.ADD:
        return Expected(302, ONWARD)
    return Expected(200, SIGN_OUT if case.is_member else SIGN_IN)


class Launcher(ExitStack):
    """Leaving it stops all that it started."""

    def __init__(self, folder: Path, peers_python: str, workers: int) -> None:
        super().__init__()
        self.folder, self.peers_python, self.workers = folder, peers_python, workers

    def bookhall(self, size: int) -> Shop:
        home, books = self._home(f"bookhall-{size}"), self._catalogue(size)
        remote = self._controller(sys.executable, "bookhall", self._bookhall_environment(home))
        name = f"Bookhall with {size:,}"
        return Shop(name, BOOKHALL_ROUTES, home, remote, books, choose_visitors(books))

    def oscar(self, size: int) -> Shop:
        home, books = self._home(f"oscar-{size}"), self._catalogue(size)
        environment = os.environ | {
            "DJANGO_SETTINGS_MODULE": "benchmarks.pages.oscar.settings",
            "PEER_SECRET_KEY": secrets.token_urlsafe(),
            "PEER_MYSQL_SOCKET": str(home.mysql_socket),
            "PEER_REDIS_SOCKET": str(home.redis_socket),
        }
        remote = self._controller(self.peers_python, "oscar.controller", environment)
        ports = self._gunicorns("django.core.wsgi:get_wsgi_application()", home.run, environment)
        return Shop("Oscar", OSCAR_ROUTES, home, remote, books, choose_visitors(books), ports=ports)

    def bare_view(self) -> dict[str, int]:
        return self._gunicorns("benchmarks.pages.bare_view:application", self.folder, os.environ)

    def open(self, shops: Sequence[Shop]) -> None:
        """Fills the empty shops side by side, and starts each Bookhall."""
        empty = [shop for shop in shops if not (shop.home.path / "filled").exists()]
        for shop in empty:
            shop.controller.begin("fill", shop.catalogue.file)
        for shop in shops:
            if shop in empty:
                shop.controller.result()
                (shop.home.path / "filled").touch()
            if not shop.ports:
                with patch.dict(os.environ, self._bookhall_environment(shop.home)):
                    shop.ports["up"] = self.enter_context(start_site(shop.home.path)).port
            shop.cookies = shop.controller.call("create_sessions", shop.visitors)

    def _home(self, name: str) -> Home:
        home = Home(self.folder / f"{name}-{seeded(0)}")
        if not (home.path / "filled").exists():
            shutil.rmtree(home.path, ignore_errors=True)
        home.create()
        home.mysql_marker.touch()
        self.enter_context(private_servers(home))
        return home

    def _catalogue(self, size: int) -> Catalogue:
        file = self.folder / f"books-{size}-{seeded(0)}.csv"
        if not file.exists():
            write_catalogue(file.with_suffix(".draft"), size).rename(file)
        return Catalogue(file)

    def _bookhall_environment(self, home: Home) -> dict[str, str]:
        return os.environ | {
            "BOOKHALL_HOME": str(home.path),
            "BOOKHALL_WEB_PROCESSES": str(self.workers),
            "BOOKHALL_UPGRADE_COPIES": "0",
        }

    def _controller(self, python: str, module: str, environment: Mapping[str, str]) -> Remote:
        ours, theirs = Pipe()
        with theirs:
            command = [python, "-c", RUN_CONTROLLER.format(module=module)]
            names = {**environment, PIPE: str(theirs.fileno())}
            self._start(command, env=names, pass_fds=[theirs.fileno()])
        return Remote(self.enter_context(ours))

    def _gunicorns(self, app: str, folder: Path, environment: Mapping[str, str]) -> dict[str, int]:
        """One of each kind. Its socket listens already, so a request may be sent at once."""
        command = [self.peers_python, "-m", "gunicorn", app, f"--workers={self.workers}"]
        command += ["--log-level=error", "--graceful-timeout=1", "--no-control-socket"]
        ports = {}
        for kind, options in GUNICORNS.items():
            with socket.create_server((LOOPBACK, 0)) as listener:
                ports[kind], fd = listener.getsockname()[1], listener.fileno()
                bound = [*command, *options, f"--bind=fd://{fd}"]
                self._start(bound, cwd=folder, env=environment, pass_fds=[fd])
        return ports

    def _start(self, command: list[str], **options: Any) -> None:
        self.callback(self.enter_context(subprocess.Popen(command, **options)).terminate)
