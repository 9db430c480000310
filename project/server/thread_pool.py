"""Runs a WSGI application in a pool of threads, for a request whose body has been read.

An ordinary answer crosses back to the event loop once. a2wsgi's own bridge crosses four times, and
waits for the interpreter's lock at each.
"""

import asyncio
import contextvars
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from typing import IO, Any

from a2wsgi.wsgi import build_environ

from messenger.live.endpoint import Event, Send

# A longer answer, such as a download, is sent in pieces of this size.
CHUNK_BYTES = 256 * 1024
# A client that takes longer over one piece is cut off, since it holds a thread.
CHUNK_SECONDS = 60.0

# Up to this many requests may wait, however slow the ones ahead of them are.
ORDINARY_LOAD = 64
# Beyond that, new requests are refused once the oldest has waited this long.
BACKLOG_SECONDS = 2.0
# No request waits longer for a thread, even if all are stuck on a frozen database.
MAX_WAIT_SECONDS = 10.0


class Busy(Exception):
    """The request was not begun, so it is safe to send again."""


# In the environ of a request that is being tried without a thread.
ON_EVENT_LOOP = "bookhall.on_event_loop"


class NeedsThread(BaseException):
    """Ends such a try. It is no `Exception`, so that Django neither answers nor logs it."""


class ThreadPool:
    def __init__(
        self,
        application: Any,
        count: int,
        max_waiting: int,
        is_quick: Callable[[Any], bool] | None = None,
    ) -> None:
        """A GET for which `is_quick(environ)` holds is tried on the loop, at half the cost."""
        self.is_quick = is_quick
        self.application = application
        self.count = count
        self.max_waiting = max_waiting
        self.arrivals: dict[object, float] = {}  # In order: the first `count` have the threads.
        self.executor = ThreadPoolExecutor(count, thread_name_prefix="page")

    async def serve(self, scope: Event, body: IO[bytes], send: Send) -> None:
        loop = asyncio.get_running_loop()

        async def send_all(events: list[Event]) -> None:
            for event in events:
                await send(event)

        def send_early(events: list[Event]) -> None:
            sending = asyncio.wait_for(send_all(events), CHUNK_SECONDS)
            asyncio.run_coroutine_threadsafe(sending, loop).result()

        environ = build_environ(scope, body)  # type: ignore[arg-type]
        if scope["method"] == "GET" and self.is_quick and self.is_quick(environ):
            with suppress(NeedsThread):
                return await send_all(self._call({**environ, ON_EVENT_LOOP: True}, None))
        if self._is_overloaded():
            raise Busy
        call = self.executor.submit(contextvars.copy_context().run, self._call, environ, send_early)
        self.arrivals[call] = time.monotonic()
        timeout = loop.call_later(MAX_WAIT_SECONDS, call.cancel)  # No effect once begun.
        try:
            rest = await asyncio.wrap_future(call)
        except asyncio.CancelledError:
            task = asyncio.current_task()
            if task and task.cancelling():
                raise
            raise Busy from None
        finally:
            timeout.cancel()
            del self.arrivals[call]
        await send_all(rest)

    def _is_overloaded(self) -> bool:
        if len(self.arrivals) >= self.count + self.max_waiting:
            return True
        if len(self.arrivals) < ORDINARY_LOAD:
            return False
        now = time.monotonic()
        return now - next(islice(self.arrivals.values(), self.count, None), now) > BACKLOG_SECONDS

    def _call(self, environ: Any, send_early: Callable[[list[Event]], None] | None) -> list[Event]:
        """Returns what is still to be sent."""
        start: list[Event] = []
        unsent = bytearray()

        def start_response(status: str, headers: list[tuple[str, str]], *error: object) -> None:
            encoded = [
                (k.lower().encode("latin-1"), v.strip().encode("latin-1")) for k, v in headers
            ]
            start[:] = [
                {"type": "http.response.start", "status": int(status[:3]), "headers": encoded}
            ]

        def take(*, more: bool) -> list[Event]:
            events = [
                *start,
                {"type": "http.response.body", "body": bytes(unsent), "more_body": more},
            ]
            start.clear()
            unsent.clear()
            return events

        response = self.application(environ, start_response)
        try:
            for chunk in response:
                unsent.extend(chunk)
                if send_early and len(unsent) >= CHUNK_BYTES:
                    send_early(take(more=True))
        finally:
            getattr(response, "close", lambda: None)()
        return take(more=False)
