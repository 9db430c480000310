"""A circuit breaker, so that a frozen Redis costs a process one time-out, not one per command."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import redis
from django.conf import settings
from redis.backoff import NoBackoff
from redis.retry import Retry

from core.redis.client import BackgroundRetry

Reply = TypeVar("Reply")


def _ping() -> None:
    options = {**settings.REDIS_OPTIONS, "retry": Retry(NoBackoff(), retries=0)}
    # An immediate error keeps nobody waiting, so it closes the breaker as a reply does.
    # With a full disk, Redis answers PING with an error.
    refusals = suppress(redis.ConnectionError, redis.ResponseError)
    with refusals, redis.from_url(settings.REDIS_URL, **options) as client:
        client.ping()


probe = BackgroundRetry(_ping)


class CircuitBreaker(Retry):
    """After a time-out, every command fails at once until `probe` has been answered.

    It is a retry policy because redis-py runs each command, pipeline and connect through that.
    It never retries: a command that timed out may yet be carried out.
    """

    def __init__(self) -> None:
        super().__init__(NoBackoff(), retries=0)

    def call_with_retry(self, do: Callable[[], Reply], *args: Any, **kwargs: Any) -> Reply:
        def guarded() -> Reply:
            if probe.is_pending:
                raise redis.ConnectionError("Redis has stopped answering.")
            try:
                return do()
            except redis.TimeoutError:
                probe.start()
                raise

        return super().call_with_retry(guarded, *args, **kwargs)
