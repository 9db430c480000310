"""Expires a topic's version whenever SQL writes to one of its tables.

It reads the statements, so no service, bulk update or raw query can forget to.
"""

import re
import secrets
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from threading import local
from typing import Any, NamedTuple

from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import Model
from redis import RedisError

from core.cache.versions import EVERYTHING, end_request, expire
from core.db import after_commit
from core.redis.client import redis
from core.redis.keys import Expiring

# A sorted set of the writers that have changed a cached table and not yet expired its version.
UNFINISHED = Expiring("core:unfinished-writes", ttl=timedelta(days=1))
# A writer that has been silent for this long is taken to have died.
SILENT_SECONDS = 30

WRITE = re.compile(r"\s*(INSERT(?: \w+)*? INTO|UPDATE|DELETE(?: \S+)? FROM) \W?(\w+)")
ASSIGNMENT = re.compile(r"(?:SET|,) \W?(\w+)\W? = ")


class Table(NamedTuple):
    topic: str
    ignored_columns: frozenset[str]


TABLES: dict[str, Table] = {}


class _Writer(local):
    def __init__(self) -> None:
        self.id = ""
        self.changed: set[str] = set()
        self.announced_at = 0.0
        self.only: Collection[str] | None = None


_writer = _Writer()


def track(topic: str, *models: type[Model], ignoring: Collection[str] = ()) -> None:
    """`ignoring` names columns that nothing cached shows."""
    TABLES.update({model._meta.db_table: Table(topic, frozenset(ignoring)) for model in models})


@contextmanager
def expiring_only(*names: str) -> Iterator[None]:
    """The writes in this block expire these versions, in place of their tables' whole topics."""
    outer, _writer.only = _writer.only, names
    try:
        yield
    finally:
        _writer.only = outer


def track_connection(connection: BaseDatabaseWrapper, **_signal: object) -> None:
    if _note_write not in connection.execute_wrappers:
        # At the front, since a block of `execute_wrapper` ends by removing the last.
        connection.execute_wrappers.insert(0, _note_write)


def _note_write(execute: Callable[..., Any], sql: str, params: Any, many: bool, call: Any) -> Any:
    result = execute(sql, params, many, call)
    if (write := WRITE.match(sql)) and (table := TABLES.get(write[2])):
        columns = ASSIGNMENT.findall(sql) if write[1] == "UPDATE" else []
        is_ignored = columns and table.ignored_columns.issuperset(columns)
        # SQLite counts the rows of an INSERT only once their ids have been fetched.
        if not is_ignored and (call["cursor"].rowcount or write[1].startswith("INSERT")):
            _expire_after_commit([table.topic] if _writer.only is None else _writer.only)
    return result


def _expire_after_commit(names: Collection[str]) -> None:
    end_request()
    _writer.changed.update(names)
    if (now := time.time()) > _writer.announced_at + SILENT_SECONDS / 3:
        _writer.id, _writer.announced_at = _writer.id or secrets.token_hex(8), now
        with suppress(RedisError), redis().pipeline(transaction=False) as pipe:
            pipe.zadd(UNFINISHED.name(), {_writer.id: now})
            pipe.expire(UNFINISHED.name(), UNFINISHED.seconds)
            pipe.execute()
    # For each statement, since a savepoint that is rolled back takes its callbacks with it.
    after_commit(_expire_changed)


def _expire_changed() -> None:
    names, writer = _writer.changed, _writer.id
    _writer.id, _writer.changed, _writer.announced_at = "", set(), 0.0
    if names:
        expire(*names)
    if writer:
        redis().zrem(UNFINISHED.name(), writer)


def expire_after_crash() -> None:
    """A writer may have been killed just after its commit. One that rolled back looks the same."""
    silent_since = time.time() - SILENT_SECONDS
    if redis().zcount(UNFINISHED.name(), 0, silent_since):
        expire(EVERYTHING)
        redis().zremrangebyscore(UNFINISHED.name(), 0, silent_since)
