"""A process's open streams. Redis makes them quick, and a regular look at SQL makes them right."""

import asyncio
import json
import logging
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

from core.batches import batched
from core.text import digest
from messenger.live import access, reading
from messenger.live.relay import ClubRelay
from messenger.live.stream import Stream, frame
from messenger.live.subscriber import Subscriber
from messenger.live.threads import HUB, SQL_OUTAGES, in_thread

logger = logging.getLogger(__name__)

CHECK_SECONDS = 1.5
PING_SECONDS = 15.0
MEMBERS_PER_QUERY = 500


class Hub:
    def __init__(self) -> None:
        self.streams: dict[int, set[Stream]] = {}
        self.subscriber = Subscriber(self._hear, subscribed=self._make_up_for_lost_time)
        self._relay = ClubRelay()
        self._due: set[int] = set()
        self._stirred = asyncio.Event()
        jobs = self.subscriber.run, self._relay.run, self._keep_checking, self._keep_pinging
        self._tasks = [asyncio.create_task(job()) for job in jobs]

    @contextmanager
    def serving(self, stream: Stream) -> Iterator[None]:
        self.streams.setdefault(stream.member, set()).add(stream)
        for club, after in stream.clubs.items():
            self._relay.follow(stream, club, after)
        self._check_soon([stream.member])  # For what happened since it was admitted.
        try:
            yield
        finally:
            stream.close()
            for club in list(stream.clubs):
                self._relay.unfollow(stream, club)
            self.streams[stream.member].remove(stream)
            if not self.streams[stream.member]:
                del self.streams[stream.member]

    def close(self) -> None:
        for stream in self._all_streams():
            stream.close()
        for task in self._tasks:
            task.cancel()

    def _all_streams(self) -> list[Stream]:
        return [stream for streams in self.streams.values() for stream in streams]

    def _hear(self, channel: str, payload: bytes) -> None:
        kind, number = channel.split(":")
        if kind == "club":
            event, data = json.loads(payload)
            self._relay.look_at(int(number), *([] if event == "post" else [frame(event, data)]))
        elif streams := self.streams.get(int(number)):
            event, data = json.loads(payload)
            if event in ("check", "joined", "left"):
                self._check_soon([int(number)])
            for stream in streams:
                if event == "delivery":
                    stream.offer_delivery(data)
                elif event == "signed out":
                    if digest(stream.credential.session_key) == data["session"]:
                        stream.end()
                elif event == "sent for the shop":
                    if not stream.is_kept_from_buyers:
                        stream.tell(frame("sent", data))
                elif event != "check":
                    stream.tell(frame(event, data))

    def _make_up_for_lost_time(self) -> None:
        self._check_soon(self.streams)
        for stream in self._all_streams():
            stream.sync()

    def _check_soon(self, members: Collection[int]) -> None:
        self._due.update(members)
        self._stirred.set()

    async def _keep_pinging(self) -> NoReturn:
        while True:
            await asyncio.sleep(PING_SECONDS)
            for stream in self._all_streams():
                stream.ping()

    async def _keep_checking(self) -> NoReturn:
        """One check at a time, so that an older answer is never applied after a newer one."""
        next_round = time.monotonic() + CHECK_SECONDS
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(next_round - time.monotonic()):
                    await self._stirred.wait()
            self._stirred.clear()
            due, self._due = self._due, set()
            members = list(due)
            if time.monotonic() >= next_round:
                members, next_round = list(self.streams), time.monotonic() + CHECK_SECONDS
            try:
                for some in batched(members, MEMBERS_PER_QUERY):
                    await self._check(some, told=due)
            except SQL_OUTAGES as error:
                logger.warning("Streams wait for the database: %r", error)
            except Exception:
                logger.exception("Streams were not checked.")

    async def _check(self, members: list[int], *, told: set[int]) -> None:
        streams = [stream for member in members for stream in self.streams.get(member, ())]
        credentials = {stream.credential for stream in streams}
        ask_redis = self.subscriber.is_subscribed  # A frozen one would hold up every check.
        good, clubs = await in_thread(
            HUB,
            lambda: (
                access.still_good(credentials, ask_redis=ask_redis),
                reading.clubs_of(members),
            ),
        )
        for stream in streams:
            if stream.credential not in good:
                stream.end()
            elif stream.is_open:
                stream.learn_of(good[stream.credential])
                if stream.clubs.keys() != clubs[stream.member].keys():
                    await self._reseat(stream, clubs[stream.member])
                    if stream.member not in told and stream.member not in self._due:
                        stream.sync()
                for club, cursor in stream.clubs.items():
                    if cursor < clubs[stream.member][club] and stream.has_room:
                        self._relay.look_at(club)

    async def _reseat(self, stream: Stream, clubs: Collection[int]) -> None:
        for club in stream.clubs.keys() - clubs:
            self._relay.unfollow(stream, club)
        for club in set(clubs) - stream.clubs.keys():
            after = await in_thread(HUB, reading.last_post_before_joining, stream.member, club)
            if stream.is_open:
                self._relay.follow(stream, club, after)
