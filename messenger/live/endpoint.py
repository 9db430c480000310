"""`/events`, as an ASGI application. An open stream holds no thread and no SQL connection."""

import asyncio
import re
import resource
from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import parse_qsl

from django.conf import settings
from django.http import parse_cookie
from django.http.request import split_domain_port, validate_host
from redis import RedisError

from accounts.api_limits import count_bad_token_from
from core.errors import Refusal
from messenger.live import queries
from messenger.live.hub import Hub
from messenger.live.queries import AUTH_POOL, SQL_OUTAGES, in_thread
from messenger.live.stream import Stream

Event = dict[str, Any]
Receive = Callable[[], Awaitable[Event]]
Send = Callable[[Event], Awaitable[None]]

MAX_PER_MEMBER = 20
MAX_PER_PROCESS = 5000
HEADERS = [
    (b"content-type", b"text/event-stream; charset=utf-8"),
    (b"cache-control", b"no-store, no-transform"),
    (b"x-accel-buffering", b"no"),
    (b"x-content-type-options", b"nosniff"),
]


class StreamRefused(Refusal):
    def __init__(self, status: int, detail: str) -> None:
        super().__init__(detail)
        self.status = status


class Events:
    """Raises a `Refusal` if it opens no stream, and the gateway sends that as the response."""

    def __init__(self) -> None:
        self.hub: Hub | None = None  # Made at the first request, in the server's event loop.
        self.is_closed = False
        open_files, _hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        # Streams may take half of the file descriptors. Pages need the rest.
        affordable = MAX_PER_PROCESS if open_files == resource.RLIM_INFINITY else open_files // 2
        self.free_slots = min(MAX_PER_PROCESS, affordable)

    async def __call__(self, scope: Event, receive: Receive, send: Send) -> None:
        if not self.free_slots or self.is_closed:
            raise StreamRefused(503, "The site is busy. Try again shortly.")
        hub = self.hub = self.hub or Hub()
        self.free_slots -= 1
        try:
            await hub.subscriber.first_attempt_done.wait()
            stream = Stream(await _authenticate(scope))
            if len(hub.streams.get(stream.member, ())) >= MAX_PER_MEMBER:
                raise StreamRefused(
                    429, f"A member may have {MAX_PER_MEMBER} streams open at once."
                )
            if self.is_closed:
                stream.close()
            with hub.serving(stream):
                await _write(stream, receive, send)
        finally:
            self.free_slots += 1

    def close(self) -> None:
        """Closes every stream, so that the server can stop. Their clients resume later."""
        self.is_closed = True
        if self.hub:
            self.hub.subscriber.first_attempt_done.set()
            self.hub.close()


async def _authenticate(scope: Event) -> queries.InitialState:
    headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
    domain, _port = split_domain_port(headers.get("host", ""))
    if not domain or not validate_host(domain, settings.ALLOWED_HOSTS):
        raise StreamRefused(400, "This site does not answer to that host name.")
    if scope["method"] != "GET":
        raise StreamRefused(405, "Open a stream with GET.")
    query = dict(parse_qsl(scope["query_string"].decode("latin-1")))
    # The header wins, because a browser that reconnects by itself requests the same URL again.
    start = _parse_start(headers.get("last-event-id") or query.get("after"))
    scheme, _space, secret = headers.get("authorization", "").partition(" ")
    token = secret.strip() if scheme.lower() == "bearer" else None
    key = parse_cookie(headers.get("cookie", "")).get(settings.SESSION_COOKIE_NAME)
    try:
        state = await in_thread(
            AUTH_POOL, queries.authenticate, token=token, session_key=key, start=start
        )
    except (RedisError, *SQL_OUTAGES):
        raise StreamRefused(503, "The site is unavailable. Try again shortly.") from None
    if state is None:
        if token is not None:
            address = scope["client"][0] if scope.get("client") else ""
            await in_thread(AUTH_POOL, count_bad_token_from, address)
        raise StreamRefused(401, "Sign in, or send a valid token as Authorization: Bearer TOKEN.")
    return state


def _parse_start(asked: str | None) -> queries.Start:
    if asked is None:
        return None
    if asked == "now":
        return "now"
    if not re.fullmatch("[0-9]{1,18}", asked):
        raise StreamRefused(400, "Last-Event-ID and `after` take a delivery's number, or `now`.")
    return int(asked)


async def _write(stream: Stream, receive: Receive, send: Send) -> None:
    async def close_on_disconnect() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
        stream.close()

    watcher = asyncio.create_task(close_on_disconnect())
    try:
        await send({"type": "http.response.start", "status": 200, "headers": HEADERS})
        async for chunk in stream.chunks():
            # This waits while the client is not reading.
            await send({"type": "http.response.body", "body": chunk, "more_body": True})
        await send({"type": "http.response.body", "body": b""})
    finally:
        watcher.cancel()
