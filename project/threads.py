"""Runs a WSGI application in a pool of threads, for a request whose body has been read.

An ordinary answer crosses back to the event loop once. a2wsgi's own bridge crosses four times, and
waits for the interpreter's lock at each.
"""

import asyncio
import contextvars
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import IO, Any

from a2wsgi.wsgi import build_environ

Event = dict[str, Any]
Send = Callable[[Event], Awaitable[None]]

# A longer answer, such as a download, is sent in pieces of this size.
CHUNK_BYTES = 256 * 1024


class Threads:
    def __init__(self, application: Any, count: int) -> None:
        self.application = application
        self.executor = ThreadPoolExecutor(count, thread_name_prefix="page")

    async def serve(self, scope: Event, body: IO[bytes], send: Send) -> None:
        loop = asyncio.get_running_loop()

        async def send_all(events: list[Event]) -> None:
            for event in events:
                await send(event)

        def send_early(events: list[Event]) -> None:
            asyncio.run_coroutine_threadsafe(send_all(events), loop).result()

        environ = build_environ(scope, body)  # type: ignore[arg-type]
        run = contextvars.copy_context().run
        await send_all(
            await loop.run_in_executor(self.executor, run, self._call, environ, send_early)
        )

    def _call(self, environ: Any, send_early: Callable[[list[Event]], None]) -> list[Event]:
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
                if len(unsent) >= CHUNK_BYTES:
                    send_early(take(more=True))
        finally:
            getattr(response, "close", lambda: None)()
        return take(more=False)
