"""Versions of what SQL holds. Whatever is cached under one is current until it changes.

A version is a random token in Redis. A write deletes it, and the next reader makes a new one.
"""

import secrets
import time
from collections.abc import Collection
from datetime import datetime, timedelta
from hashlib import sha1
from math import inf
from threading import Thread, local
from typing import Any, NoReturn

from django.conf import settings
from django.db import connection
from django.utils import timezone
from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.exceptions import NoScriptError
from redis.retry import Retry

from core.redis.client import redis
from core.redis.keys import Expiring
from core.redis.repair import REQUESTED, repair_request

# The version of a topic, or of one book. If it is lost, cached pages are rendered again.
VERSION = Expiring("core:version:{name}", ttl=timedelta(days=1))
EVERYTHING = "everything"
# After Redis has failed, nothing is cached for this long. Other processes may yet be without it.
RECOVERY_SECONDS = 3

# With the first line, a Redis that takes no writes, and so has missed changes, refuses this too.
_READ = """#!lua
local tokens = {}
for i = 2, #KEYS do
  tokens[i] = redis.call('GET', KEYS[i])
  if not tokens[i] then
    tokens[i] = ARGV[1]
    redis.call('SET', KEYS[i], ARGV[1], 'EX', ARGV[2])
  end
end
tokens[1] = redis.call('GET', KEYS[1]) or ''
return table.concat(tokens, ' ')
"""
_READ_SHA = sha1(_READ.encode(), usedforsecurity=False).hexdigest()


class _Request(local):
    versions: dict[str, str] | None = None


_request = _Request()
_failed_at: float | None = None


def start_request(**_signal: object) -> None:
    _request.versions = None if settings.DEBUG else {}  # An edited template must show at once.


def end_request(**_signal: object) -> None:
    """Nothing more is read from the cache, or stored in it, until the next request."""
    _request.versions = None


def versions_so_far() -> dict[str, str] | None:
    """Those that this request has asked for. None if what it has read may not be cached."""
    return _request.versions


def are_current(versions: dict[str, str]) -> bool:
    try:
        return _read(versions) == versions
    except RedisError:
        end_request()
        return False


def version_of(*names: str) -> str | None:
    """Ask before reading what they cover. None means that the cache may not be used.

    A request reads each version once, so all its parts agree.
    """
    # What an open transaction reads may yet be rolled back.
    if (known := _request.versions) is None or connection.in_atomic_block:
        return None
    if unknown := [name for name in (EVERYTHING, *names) if name not in known]:
        try:
            known.update(_read(unknown) | known)
        except RedisError:
            end_request()
            return None
    return " ".join(known[name] for name in (EVERYTHING, *names))


def expire(*names: str) -> None:
    redis().unlink(*map(VERSION.name, names))


def expire_at(name: str, moment: datetime) -> None:
    """For what the clock changes. Call it while building something under that version."""
    try:
        redis().pexpireat(VERSION.name(name), moment, lt=True)
    except RedisError:
        _note_failure()
        end_request()


def _note_failure() -> None:
    global _failed_at
    _failed_at = time.monotonic()


def ping_redis_in_background() -> None:
    """So that a web process learns of every pause that is long enough to make a writer give up."""
    seconds, no_retry = settings.REDIS_TIMEOUT, Retry(NoBackoff(), retries=0)
    client = Redis.from_url(settings.REDIS_URL, socket_timeout=seconds / 2, retry=no_retry)

    def ping() -> NoReturn:
        while True:
            try:
                client.ping()
            except RedisError:
                _note_failure()
            time.sleep(seconds / 3)

    Thread(target=ping, name="redis-ping", daemon=True).start()


def _read(names: Collection[str]) -> dict[str, str]:
    global _failed_at
    if repair_request.is_pending or time.monotonic() < (_failed_at or -inf) + RECOVERY_SECONDS:
        raise RedisError("Redis may have missed a write.")
    try:
        if _failed_at:
            expire(EVERYTHING)
            _failed_at = None
        return _from_redis(names)
    except RedisError:
        _note_failure()
        raise


def _from_redis(names: Collection[str]) -> dict[str, str]:
    names = [EVERYTHING, *(name for name in names if name != EVERYTHING)]
    keys = [REQUESTED.name(), *map(VERSION.name, names)]
    arguments: list[Any] = [len(keys), *keys, secrets.token_hex(6), VERSION.seconds]
    try:
        reply: Any = redis().evalsha(_READ_SHA, *arguments)
    except NoScriptError:  # Redis has restarted, and may have missed or lost a change.
        expire(EVERYTHING)
        reply = redis().eval(_READ, *arguments)
    repair, *tokens = reply.decode().split(" ")
    # A request for a repair means that a write may have been missed. Sales begin at midnight.
    zone = timezone.get_default_timezone()
    tokens[0] += f" {repair} {timezone.now().astimezone(zone).date()} {zone}"
    return dict(zip(names, tokens, strict=True))
