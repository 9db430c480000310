"""One open stream: its position, and the buffer of events waiting to be written to it.

A delivery or a post is buffered only if it is the next by number and there is room. Otherwise it
is read from SQL later. So neither a slow reader nor a lost Redis event can make a stream lose,
repeat or reorder one.
"""

import asyncio
import json
from collections.abc import AsyncIterator, Mapping
from typing import Any

from messenger.live import queries
from messenger.live.queries import CATCH_UP_POOL, SQL_OUTAGES, InitialState, in_thread

BUFFER_BYTES = 64 * 1024
RETRY_SECONDS = 1


def frame(event: str, data: Mapping[str, Any], seq: int | None = None) -> bytes:
    """One Server-Sent Event."""
    # The JSON is ASCII, since some clients would break a line at U+2028.
    numbered = "" if seq is None else f"id: {seq}\n"
    return f"event: {event}\n{numbered}data: {json.dumps(data)}\n\n".encode()


class Stream:
    def __init__(self, state: InitialState) -> None:
        self.credential = state.credential
        self.member = state.credential.member
        self.cursor = state.cursor  # The number of the last delivery buffered.
        self.last_seq = state.last_seq  # The last delivery known to exist.
        self.clubs = dict(state.clubs)  # The last post buffered, by club.
        self.hide_orders = state.hide_orders
        self.is_open = True
        self._buffer = bytearray(b"retry: %d\n" % (RETRY_SECONDS * 1000))
        self._needs_sync = True
        self._wake_up = asyncio.Event()

    @property
    def has_room(self) -> bool:
        return self.is_open and len(self._buffer) < BUFFER_BYTES

    def offer_delivery(self, item: Mapping[str, Any]) -> None:
        seq = item["seq"]
        is_next = seq - 1 == self.cursor == self.last_seq
        # With `hide_orders`, only SQL can say which deliveries to hide.
        if is_next and self.has_room and not self.hide_orders:
            self._add(frame("delivery", item, seq))
            self.cursor = seq
        self.update_last_seq(seq)

    def update_last_seq(self, last_seq: int) -> None:
        if last_seq > self.last_seq:
            self.last_seq = last_seq
            self._wake_up.set()

    def offer_post(self, club: int, seq: int, post: bytes) -> None:
        """The caller offers a club's posts in order."""
        if club in self.clubs and seq > self.clubs[club] and self.has_room:
            self._add(post)
            self.clubs[club] = seq

    def offer_hint(self, event: bytes) -> None:
        """For an event that has no number and cannot be read later. `sync` replaces a lost one."""
        if self.has_room:
            self._add(event)
        else:
            self.sync()

    def sync(self) -> None:
        """Tells the client to fetch again whatever it shows."""
        self._needs_sync = True
        self._wake_up.set()

    def ping(self) -> None:
        if self.is_open and not self._buffer:
            self._add(frame("ping", {}))

    def end(self) -> None:
        """For when access is over. It drops the buffer and tells the client not to reconnect."""
        if self.is_open:
            self.close()
            self._add(frame("end", {}))

    def close(self) -> None:
        """The client may reconnect and resume."""
        if self.is_open:
            self.is_open = False
            self._buffer.clear()
            self._wake_up.set()

    async def chunks(self) -> AsyncIterator[bytes]:
        while self.is_open or self._buffer:
            self._wake_up.clear()
            if self._needs_sync and self.is_open:
                self._needs_sync = False
                self._buffer += frame("sync", {"cursor": self.cursor}, self.cursor)
            if self._buffer:
                chunk, self._buffer = bytes(self._buffer), bytearray()
                yield chunk
            elif self.cursor < self.last_seq:
                await self._catch_up()
            else:
                await self._wake_up.wait()

    async def _catch_up(self) -> None:
        upto = self.last_seq
        try:
            found = await in_thread(
                CATCH_UP_POOL,
                queries.next_deliveries,
                self.member,
                self.cursor,
                upto,
                self.hide_orders,
            )
        except SQL_OUTAGES:
            await asyncio.sleep(RETRY_SECONDS)
            return
        if not self.is_open:
            return
        if not found:  # Their conversation has been deleted.
            self.cursor = upto
        page = bytearray()
        for item in found:
            if len(page) < BUFFER_BYTES:
                page += frame("delivery", item, item["seq"])
                self.cursor = item["seq"]
        # These go before any hint buffered meanwhile, which may say that one of them is deleted.
        self._buffer[:0] = page

    def _add(self, event: bytes) -> None:
        self._buffer += event
        self._wake_up.set()
