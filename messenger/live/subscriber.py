"""A process's one subscription to Redis, made again whenever it breaks or falls silent."""

import asyncio
import logging
from collections.abc import Callable
from typing import Any, NoReturn

from django.conf import settings
from redis import RedisError
from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from messenger.live.publishing import channel_prefix

logger = logging.getLogger(__name__)

QUIET_SECONDS = 2.0
RETRY_SECONDS = 0.25


class Subscriber:
    def __init__(self, heard: Callable[[str, bytes], None], subscribed: Callable[[], None]) -> None:
        self.heard = heard
        self.subscribed = subscribed
        self.is_subscribed = False
        self.has_tried = asyncio.Event()

    async def run(self) -> NoReturn:
        while True:
            try:
                await self._listen()
            except (RedisError, OSError) as error:
                if self.is_subscribed:
                    logger.warning("Streams go by SQL alone until Redis is back: %r", error)
            except Exception:
                logger.exception("The subscription failed.")
            self.is_subscribed = False
            self.has_tried.set()
            await asyncio.sleep(RETRY_SECONDS)

    async def _listen(self) -> NoReturn:
        prefix = channel_prefix()
        options: dict[str, Any] = {**settings.REDIS_OPTIONS, "retry": Retry(NoBackoff(), retries=0)}
        async with Redis.from_url(settings.REDIS_URL, **options) as client, client.pubsub() as feed:
            await feed.psubscribe(prefix + "*")
            awaits_answer = True
            while True:
                message = await feed.get_message(timeout=QUIET_SECONDS)
                if message is None:
                    if awaits_answer:
                        raise TimeoutError("Redis does not answer.")
                    await feed.ping()
                elif message["type"] == "psubscribe":
                    self.is_subscribed = True
                    self.subscribed()
                    self.has_tried.set()
                elif message["type"] == "pmessage":
                    self.heard(message["channel"].decode().removeprefix(prefix), message["data"])
                awaits_answer = message is None
