"""The shared Redis client, Lua scripts, and retrying a command while Redis is down."""

import time
from collections.abc import Callable
from functools import cache
from threading import Thread

from django.conf import settings
from redis import Redis, RedisError
from redis.commands.core import Script


@cache
def redis() -> Redis:
    return Redis.from_url(settings.REDIS_URL, **settings.REDIS_OPTIONS)


@cache
def script(source: str) -> Script:
    """A Lua script, called by its hash and sent again if Redis has forgotten it."""
    return redis().register_script(source)


RETRY_SECONDS = 0.1


class BackgroundRetry:
    """Calls `attempt` in a thread until it raises no `RedisError`.

    A forked child process inherits no pending retry.
    """

    def __init__(self, attempt: Callable[[], object]) -> None:
        self.attempt = attempt
        self.thread: Thread | None = None

    @property
    def is_pending(self) -> bool:
        return self.thread is not None and self.thread.is_alive()

    def start(self) -> None:
        if not self.is_pending:
            thread = Thread(target=self._retry, name="redis-retry", daemon=True)
            thread.start()
            self.thread = thread

    def wait(self, seconds: float = 10) -> None:
        if self.thread:
            self.thread.join(seconds)

    def _retry(self) -> None:
        while True:
            try:
                self.attempt()
            except RedisError:
                time.sleep(RETRY_SECONDS)
            else:
                return
