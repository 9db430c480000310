"""All of one process's open streams.

Redis pub/sub only makes them quick. What makes them correct is a regular check against SQL, which
finds any delivery, post or loss of access whose event was dropped.
"""

import asyncio
import json
import logging
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NoReturn

from django.conf import settings
from redis import RedisError
from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from core.batches import batched, grouped
from core.text import digest
from messenger.live import queries
from messenger.live.queries import HUB_POOL, SQL_OUTAGES, in_thread
from messenger.live.stream import Stream, frame
from messenger.pubsub import channel_prefix

logger = logging.getLogger(__name__)

CHECK_SECONDS = 1.5
PING_SECONDS = 15.0
MEMBERS_PER_QUERY = 500
# After this long without a message Redis is pinged, and then has as long again to reply.
QUIET_SECONDS = 2.0
RECONNECT_SECONDS = 0.25
HIDDEN_POST = {"is_hidden": True, "sender": None, "text": "", "book": None}


class Hub:
    """Routes published events to this process's streams, and checks the streams against SQL."""

    def __init__(self) -> None:
        self.streams: dict[int, set[Stream]] = {}
        self.subscriber = Subscriber(self._on_event, on_subscribed=self._on_subscribed)
        self._relay = ClubRelay()
        self._due: set[int] = set()
        self._wake_up = asyncio.Event()
        jobs = self.subscriber.run, self._relay.run, self._check_loop, self._ping_loop
        self._tasks = [asyncio.create_task(job()) for job in jobs]

    @contextmanager
    def serving(self, stream: Stream) -> Iterator[None]:
        self.streams.setdefault(stream.member, set()).add(stream)
        for club, after in stream.clubs.items():
            self._relay.follow(stream, club, after)
        self._check_soon([stream.member])  # Something may have changed since it authenticated.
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

    def _on_event(self, channel: str, payload: bytes) -> None:
        kind, number = channel.split(":")
        if kind == "club":
            event, data = json.loads(payload)
            self._relay.schedule(int(number), *([] if event == "post" else [frame(event, data)]))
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
                    if not stream.hide_orders:
                        stream.offer_hint(frame("sent", data))
                elif event != "check":
                    stream.offer_hint(frame(event, data))

    def _on_subscribed(self) -> None:
        """Events may have been lost while there was no subscription."""
        self._check_soon(self.streams)
        for stream in self._all_streams():
            stream.sync()

    def _check_soon(self, members: Collection[int]) -> None:
        self._due.update(members)
        self._wake_up.set()

    async def _ping_loop(self) -> NoReturn:
        while True:
            await asyncio.sleep(PING_SECONDS)
            for stream in self._all_streams():
                stream.ping()

    async def _check_loop(self) -> NoReturn:
        """Runs one check at a time, so that an older result never replaces a newer one."""
        next_round = time.monotonic() + CHECK_SECONDS
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(next_round - time.monotonic()):
                    await self._wake_up.wait()
            self._wake_up.clear()
            due, self._due = self._due, set()
            members = list(due)
            if time.monotonic() >= next_round:
                members, next_round = list(self.streams), time.monotonic() + CHECK_SECONDS
            try:
                for batch in batched(members, MEMBERS_PER_QUERY):
                    await self._check(batch, notified=due)
            except SQL_OUTAGES as error:
                logger.warning("Streams are waiting for the database: %r", error)
            except Exception:
                logger.exception("Streams were not checked.")

    async def _check(self, members: list[int], *, notified: set[int]) -> None:
        """Ends streams whose access is over, and finds what Redis did not deliver to the rest.

        `notified` are the members whose check was asked for by an event.
        """
        streams = [stream for member in members for stream in self.streams.get(member, ())]
        credentials = {stream.credential for stream in streams}
        ask_redis = self.subscriber.is_subscribed  # A frozen Redis would stall every check.
        valid, clubs = await in_thread(
            HUB_POOL,
            lambda: (
                queries.still_valid(credentials, ask_redis=ask_redis),
                queries.last_posts(members),
            ),
        )
        for stream in streams:
            if stream.credential not in valid:
                stream.end()
            elif stream.is_open:
                stream.update_last_seq(valid[stream.credential])
                if stream.clubs.keys() != clubs[stream.member].keys():
                    await self._update_clubs(stream, clubs[stream.member])
                    if stream.member not in notified and stream.member not in self._due:
                        stream.sync()
                for club, cursor in stream.clubs.items():
                    if cursor < clubs[stream.member][club] and stream.has_room:
                        self._relay.schedule(club)

    async def _update_clubs(self, stream: Stream, clubs: Collection[int]) -> None:
        for club in stream.clubs.keys() - clubs:
            self._relay.unfollow(stream, club)
        for club in set(clubs) - stream.clubs.keys():
            after = await in_thread(HUB_POOL, queries.last_post_before_joining, stream.member, club)
            if stream.is_open:
                self._relay.follow(stream, club, after)
                self._relay.schedule(club)  # A post may have been published just before that.


class ClubRelay:
    """Passes a club's posts to its members' streams. It reads them from SQL, once for all."""

    def __init__(self) -> None:
        self._streams: dict[int, set[Stream]] = {}
        # The clubs to read, each with the other events to send after its posts.
        self._due: dict[int, list[bytes]] = {}
        self._wake_up = asyncio.Event()

    def follow(self, stream: Stream, club: int, after: int) -> None:
        stream.clubs[club] = after
        self._streams.setdefault(club, set()).add(stream)

    def unfollow(self, stream: Stream, club: int) -> None:
        del stream.clubs[club]
        self._streams[club].remove(stream)
        if not self._streams[club]:
            del self._streams[club]

    def schedule(self, club: int, *events: bytes) -> None:
        if club in self._streams:
            self._due.setdefault(club, []).extend(events)
            self._wake_up.set()

    async def run(self) -> NoReturn:
        while True:
            await self._wake_up.wait()
            await asyncio.sleep(0)  # Lets the streams empty their buffers first.
            self._wake_up.clear()
            for club in list(self._due):
                events = self._due.pop(club)
                try:
                    await self._relay(club, events)
                except Exception as error:  # The hub's next check finds the posts again.
                    if not isinstance(error, SQL_OUTAGES):
                        logger.exception("A club's posts were not relayed.")
                    for stream in self._streams.get(club, ()) if events else ():
                        stream.sync()

    async def _relay(self, club: int, events: list[bytes]) -> None:
        streams = list(self._streams.get(club, ()))
        # Nearly always one group. A reader who lags gets a separate query, and delays nobody.
        by_cursor = grouped((stream.clubs[club], stream) for stream in streams if stream.has_room)

        def read() -> tuple[dict[int, list[queries.Post]], set[int]]:
            pages = {cursor: queries.next_posts(club, cursor) for cursor in by_cursor}
            # Membership is read last, so that a post made after a member left cannot reach them.
            return pages, queries.still_in_club(club, {stream.member for stream in streams})

        pages, present = await in_thread(HUB_POOL, read)
        for cursor, posts in pages.items():
            readers = [
                stream
                for stream in by_cursor[cursor]
                if stream.member in present and stream.clubs.get(club) == cursor
            ]
            for post in posts:
                shown, hidden = frame("post", post.data), frame("post", post.data | HIDDEN_POST)
                for stream in readers:
                    seen = hidden if stream.member in post.hidden_from else shown
                    stream.offer_post(club, post.data["seq"], seen)
            if readers and (
                len(posts) == queries.PAGE_SIZE or not all(s.has_room for s in readers)
            ):
                self.schedule(club)
        for stream in streams:
            for event in events if stream.member in present else ():
                stream.offer_hint(event)


class Subscriber:
    """The process's one Redis subscription. It reconnects when it breaks or goes silent."""

    def __init__(
        self, on_event: Callable[[str, bytes], None], on_subscribed: Callable[[], None]
    ) -> None:
        self.on_event = on_event
        self.on_subscribed = on_subscribed
        self.is_subscribed = False
        self.first_attempt_done = asyncio.Event()

    async def run(self) -> NoReturn:
        while True:
            try:
                await self._listen()
            except (RedisError, OSError) as error:
                if self.is_subscribed:
                    logger.warning("Streams use only SQL until Redis is back: %r", error)
            except Exception:
                logger.exception("The subscription failed.")
            self.is_subscribed = False
            self.first_attempt_done.set()
            await asyncio.sleep(RECONNECT_SECONDS)

    async def _listen(self) -> NoReturn:
        prefix = channel_prefix()
        options: dict[str, Any] = {**settings.REDIS_OPTIONS, "retry": Retry(NoBackoff(), retries=0)}
        async with Redis.from_url(settings.REDIS_URL, **options) as client, client.pubsub() as feed:
            await feed.psubscribe(prefix + "*")
            expects_reply = True
            while True:
                message = await feed.get_message(timeout=QUIET_SECONDS)
                if message is None:
                    if expects_reply:
                        raise TimeoutError("Redis does not answer.")
                    await feed.ping()
                elif message["type"] == "psubscribe":
                    self.is_subscribed = True
                    self.on_subscribed()
                    self.first_attempt_done.set()
                elif message["type"] == "pmessage":
                    channel = message["channel"].decode().removeprefix(prefix)
                    self.on_event(channel, message["data"])
                expects_reply = message is None
