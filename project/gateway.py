"""Stands between uvicorn and Django's threads, so that slow or surplus requests take none."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from http import HTTPStatus
from typing import Any

from a2wsgi import WSGIMiddleware

Event = dict[str, Any]
Receive = Callable[[], Awaitable[Event]]
Send = Callable[[Event], Awaitable[None]]


class Rejected(Exception):
    def __init__(self, status: HTTPStatus, detail: str) -> None:
        self.status = status
        self.detail = detail


class Gateway:
    def __init__(
        self,
        wsgi_application: Any,
        *,
        max_body_bytes: int,
        threads: int = 8,
        max_waiting: int = 256,
        body_seconds: float = 60,
    ) -> None:
        self.pool: Any = WSGIMiddleware(wsgi_application, workers=threads)
        self.max_body_bytes = max_body_bytes
        self.body_seconds = body_seconds
        self.free_places = threads + max_waiting

    async def __call__(self, scope: Event, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.pool(scope, receive, send)
            return
        try:
            body = await self._read_body(scope, receive)
            if body is not None:
                await self._run_in_pool(scope, body, send)
        except Rejected as rejected:
            await _answer(rejected, send)

    async def _read_body(self, scope: Event, receive: Receive) -> bytes | None:
        """The whole body, or None if the client went away."""
        self._check_size(int(dict(scope["headers"]).get(b"content-length", 0)))
        body = bytearray()
        try:
            async with asyncio.timeout(self.body_seconds):
                while (event := await receive())["type"] == "http.request":
                    body += event.get("body", b"")
                    self._check_size(len(body))
                    if not event.get("more_body"):
                        return bytes(body)
        except TimeoutError:
            raise Rejected(HTTPStatus.REQUEST_TIMEOUT, "The request came too slowly.") from None
        return None

    def _check_size(self, size: int) -> None:
        if size > self.max_body_bytes:
            detail = f"A request may hold at most {self.max_body_bytes:,} bytes."
            raise Rejected(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, detail)

    async def _run_in_pool(self, scope: Event, body: bytes, send: Send) -> None:
        if not self.free_places:
            raise Rejected(HTTPStatus.SERVICE_UNAVAILABLE, "The site is busy. Try again shortly.")

        async def replay() -> Event:
            return {"type": "http.request", "body": body}

        # Django reads no body without a length, which a chunked request lacks. And a name with
        # an underscore could pose, in WSGI, as the header with a hyphen.
        headers = [h for h in scope["headers"] if h[0] != b"content-length" and b"_" not in h[0]]
        headers.append((b"content-length", b"%d" % len(body)))
        self.free_places -= 1
        try:
            await self.pool({**scope, "headers": headers}, replay, send)
        finally:
            self.free_places += 1


async def _answer(rejected: Rejected, send: Send) -> None:
    headers = [(b"content-type", b"application/json")]
    if rejected.status == HTTPStatus.SERVICE_UNAVAILABLE:
        headers.append((b"retry-after", b"2"))
    await send({"type": "http.response.start", "status": rejected.status, "headers": headers})
    body = json.dumps({"detail": rejected.detail}).encode()
    await send({"type": "http.response.body", "body": body})
