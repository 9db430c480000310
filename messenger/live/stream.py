"""One open stream: how far it has come, and what waits to be written to it.

Whatever has a number is taken only if it is the next one and there is room. The rest is left in
SQL, so neither a slow reader nor a careless Redis can make a stream lose, repeat or reorder it.
"""

import asyncio
import json
from collections.abc import AsyncIterator, Mapping
from typing import Any

from messenger.live import reading
from messenger.live.access import Admission
from messenger.live.threads import READERS, SQL_OUTAGES, in_thread

BUFFER_BYTES = 64 * 1024
RETRY_SECONDS = 1


def frame(event: str, data: Mapping[str, Any], seq: int | None = None) -> bytes:
    # ASCII, since some clients would break a line at U+2028.
    numbered = "" if seq is None else f"id: {seq}\n"
    return f"event: {event}\n{numbered}data: {json.dumps(data)}\n\n".encode()


class Stream:
    def __init__(self, admission: Admission) -> None:
        self.credential = admission.credential
        self.member = admission.credential.member
        self.cursor = admission.cursor  # The last delivery taken.
        self.last_seq = admission.last_seq  # The last one known to exist.
        self.clubs = dict(admission.clubs)  # The last post taken, by conversation.
        self.is_kept_from_buyers = admission.is_kept_from_buyers
        self.is_open = True
        self._buffer = bytearray(b"retry: %d\n" % (RETRY_SECONDS * 1000))
        self._needs_sync = True
        self._stirred = asyncio.Event()

    @property
    def has_room(self) -> bool:
        return self.is_open and len(self._buffer) < BUFFER_BYTES

    def offer_delivery(self, item: Mapping[str, Any]) -> None:
        seq = item["seq"]
        is_next = seq - 1 == self.cursor == self.last_seq
        if is_next and self.has_room and not self.is_kept_from_buyers:  # SQL says which are theirs.
            self._add(frame("delivery", item, seq))
            self.cursor = seq
        self.learn_of(seq)

    def learn_of(self, last_seq: int) -> None:
        if last_seq > self.last_seq:
            self.last_seq = last_seq
            self._stirred.set()

    def offer_post(self, club: int, seq: int, post: bytes) -> None:
        """The caller offers a club's posts in order."""
        if club in self.clubs and seq > self.clubs[club] and self.has_room:
            self._add(post)
            self.clubs[club] = seq

    def tell(self, event: bytes) -> None:
        """For what has no number, and so cannot be fetched later."""
        if self.has_room:
            self._add(event)
        else:
            self.sync()

    def sync(self) -> None:
        self._needs_sync = True
        self._stirred.set()

    def ping(self) -> None:
        if self.is_open and not self._buffer:
            self._add(frame("ping", {}))

    def end(self) -> None:
        """Access is over, even to what is waiting."""
        if self.is_open:
            self.close()
            self._add(frame("end", {}))

    def close(self) -> None:
        """The client may come back, and resume."""
        if self.is_open:
            self.is_open = False
            self._buffer.clear()
            self._stirred.set()

    async def chunks(self) -> AsyncIterator[bytes]:
        while self.is_open or self._buffer:
            self._stirred.clear()
            if self._needs_sync and self.is_open:
                self._needs_sync = False
                self._buffer += frame("sync", {"cursor": self.cursor}, self.cursor)
            if self._buffer:
                chunk, self._buffer = bytes(self._buffer), bytearray()
                yield chunk
            elif self.cursor < self.last_seq:
                await self._catch_up()
            else:
                await self._stirred.wait()

    async def _catch_up(self) -> None:
        upto = self.last_seq
        try:
            found = await in_thread(
                READERS,
                reading.deliveries,
                self.member,
                self.cursor,
                upto,
                self.is_kept_from_buyers,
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
        # Ahead of what was told meanwhile, which may be that one of these is deleted.
        self._buffer[:0] = page

    def _add(self, event: bytes) -> None:
        self._buffer += event
        self._stirred.set()
