"""Stands between uvicorn and Django's threads, so that slow or surplus requests take none."""

import asyncio
import json
import signal
import threading
from collections.abc import Callable
from functools import cache
from http import HTTPStatus
from tempfile import SpooledTemporaryFile
from types import FrameType
from typing import IO, Any

from core.errors import Refusal
from core.files import NO_SPACE, is_disk_full
from core.redis.rate_limit import RateLimited
from messenger.live.endpoint import Event, Events, Receive, Send
from project.server.thread_pool import Busy, ThreadPool

MAX_HEAD_BYTES = 64 * 1024
STATUSES_WITH_PAGE = HTTPStatus.SERVICE_UNAVAILABLE, HTTPStatus.INSUFFICIENT_STORAGE
HEADERS_BY_STATUS = {
    HTTPStatus.UNAUTHORIZED: [(b"www-authenticate", b"Bearer")],
    HTTPStatus.METHOD_NOT_ALLOWED: [(b"allow", b"GET")],
    HTTPStatus.TOO_MANY_REQUESTS: [(b"retry-after", b"15")],
    HTTPStatus.SERVICE_UNAVAILABLE: [(b"retry-after", b"2")],
}


class Rejected(Exception):
    def __init__(self, status: HTTPStatus, detail: str) -> None:
        self.status = status
        self.detail = detail
        self.headers = HEADERS_BY_STATUS.get(status, [])


class Gateway:
    def __init__(
        self,
        wsgi_application: Any,
        *,
        max_body_bytes: int,
        upload_limit: Callable[[str, str, str], int] | None = None,
        threads: int = 8,
        max_waiting: int = 256,
        body_seconds: float = 60,
        on_shutdown: Callable[[], object] = lambda: None,
        error_page: Callable[[int], str] = lambda status: "",
        is_quick: Callable[[Any], bool] | None = None,
    ) -> None:
        """`upload_limit` is asked about a request that announces more than `max_body_bytes`.

        `on_shutdown` runs after the last request. uvicorn ends by a signal, which skips `atexit`.
        `error_page` gives the HTML of a status, for a browser that is refused.
        """
        self.error_page = cache(error_page)
        self.on_shutdown = on_shutdown
        self.upload_limit = upload_limit
        self.pool = ThreadPool(wsgi_application, threads, max_waiting, is_quick)
        self.max_body_bytes = max_body_bytes
        self.body_seconds = body_seconds
        self.events: Events | None = None

    async def __call__(self, scope: Event, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._lifespan(receive, send)
            return
        if scope["type"] != "http":
            raise ValueError(f"Only HTTP is served, not {scope['type']}.")
        if _head_size(scope) > MAX_HEAD_BYTES:  # uvicorn's parser has no limit of its own.
            detail = f"An address and its headers may hold at most {MAX_HEAD_BYTES:,} bytes."
            await _send_error(Rejected(HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE, detail), send)
            return
        if scope["path"] == "/events":
            await self._stream(scope, receive, send)
            return
        # A large body waits on disk.
        with SpooledTemporaryFile(self.max_body_bytes) as body:
            try:
                if await self._read_body(scope, receive, body):
                    await self._run_in_pool(scope, body, send)
            except Rejected as rejected:
                await _send_error(rejected, send, page=self._page_for(rejected, scope))

    def _page_for(self, rejected: Rejected, scope: Event) -> str:
        has_page = rejected.status in STATUSES_WITH_PAGE
        wants_page = b"text/html" in dict(scope["headers"]).get(b"accept", b"")
        return self.error_page(rejected.status) if has_page and wants_page else ""

    async def _lifespan(self, receive: Receive, send: Send) -> None:
        await receive()
        await send({"type": "lifespan.startup.complete"})
        await receive()
        self.on_shutdown()
        await send({"type": "lifespan.shutdown.complete"})

    async def _stream(self, scope: Event, receive: Receive, send: Send) -> None:
        if self.events is None:
            self.events = Events()
            _on_stop_signal(self.events.close)
        try:
            await self.events(scope, receive, send)
        except Refusal as refusal:
            rejected = Rejected(HTTPStatus(refusal.status), str(refusal))
            if isinstance(refusal, RateLimited):
                rejected.headers = [(b"retry-after", b"%d" % refusal.retry_after)]
            await _send_error(rejected, send)

    async def _read_body(self, scope: Event, receive: Receive, body: IO[bytes]) -> bool:
        """False if the client went away."""
        headers = dict(scope["headers"])
        announced, limit = int(headers.get(b"content-length", 0)), self.max_body_bytes
        if announced > limit and self.upload_limit:
            cookies = headers.get(b"cookie", b"").decode("latin-1")
            bearer = headers.get(b"authorization", b"").decode("latin-1")
            limit = await asyncio.to_thread(self.upload_limit, cookies, scope["path"], bearer)
        _check_size(announced, limit)
        try:
            async with asyncio.timeout(self.body_seconds * max(1, announced / self.max_body_bytes)):
                while (event := await receive())["type"] == "http.request":
                    body.write(event.get("body", b""))
                    _check_size(body.tell(), limit)
                    if not event.get("more_body"):
                        return True
        except TimeoutError:
            raise Rejected(HTTPStatus.REQUEST_TIMEOUT, "The request came too slowly.") from None
        except OSError as error:
            if not is_disk_full(error):
                raise
            raise Rejected(HTTPStatus.INSUFFICIENT_STORAGE, NO_SPACE) from None
        return False

    async def _run_in_pool(self, scope: Event, body: IO[bytes], send: Send) -> None:
        size = body.tell()
        body.seek(0)
        # Django reads no body without a length, which a chunked request lacks. And a name with
        # an underscore could pose, in WSGI, as the header with a hyphen.
        headers = [h for h in scope["headers"] if h[0] != b"content-length" and b"_" not in h[0]]
        headers.append((b"content-length", b"%d" % size))
        try:
            await self.pool.serve({**scope, "headers": headers}, body, send)
        except Busy:
            detail = "The site is busy. Try again shortly."
            raise Rejected(HTTPStatus.SERVICE_UNAVAILABLE, detail) from None


def _on_stop_signal(close: Callable[[], None]) -> None:
    """uvicorn tells an application that it is stopping only after its responses have ended."""
    if threading.current_thread() is not threading.main_thread():
        return
    loop = asyncio.get_running_loop()
    uvicorns = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

    def handle(number: int, frame: FrameType | None) -> None:
        loop.call_soon_threadsafe(close)
        if callable(handler := uvicorns[signal.Signals(number)]):
            handler(number, frame)

    for number, handler in uvicorns.items():
        if callable(handler):
            signal.signal(number, handle)


def _head_size(scope: Event) -> int:
    headers = sum(len(name) + len(value) for name, value in scope["headers"])
    return len(scope["path"]) + len(scope["query_string"]) + headers


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        detail = f"A request may hold at most {limit:,} bytes."
        raise Rejected(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, detail)


async def _send_error(rejected: Rejected, send: Send, *, page: str = "") -> None:
    kind = b"text/html; charset=utf-8" if page else b"application/json"
    headers = [(b"content-type", kind), *rejected.headers]
    await send({"type": "http.response.start", "status": rejected.status, "headers": headers})
    body = (page or json.dumps({"detail": rejected.detail})).encode()
    await send({"type": "http.response.body", "body": body})
