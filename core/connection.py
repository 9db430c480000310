"""The Redis client that all declared keys share."""

from functools import cache

from django.conf import settings
from redis import Redis
from redis.commands.core import Script


@cache
def redis() -> Redis:
    return Redis.from_url(settings.REDIS_URL, **settings.REDIS_OPTIONS)


@cache
def script(source: str) -> Script:
    """A Lua script, called by its hash and sent again if Redis has forgotten it."""
    return redis().register_script(source)
