"""What a request changes in SQL and Redis. All of it is undone, so one world serves every rule."""

import re
from contextlib import contextmanager
from dataclasses import dataclass, field

from django.core import mail
from django.core.cache import cache
from django.db import connection, transaction

from core.redis.client import redis

WRITE = re.compile(r'\s*(?:INSERT\b.*?INTO|REPLACE INTO|UPDATE|DELETE\b.*?FROM) [`"]?(\w+)', re.S)
# What members keep in Redis alone. The rest is derived, or counts requests.
KEPT_IN_REDIS = ("shop:cart:", "accounts:session:", "shop:suggest:unsaved-history")
DUMP = """
local found = {}
for _, prefix in ipairs(ARGV) do
  for _, key in ipairs(redis.call('KEYS', prefix .. '*')) do
    table.insert(found, {key, redis.call('DUMP', key)})
  end
end
return found"""


@dataclass
class Effects:
    """Rows and keys, each under the name of its table or key. A changed one is in both sets."""

    added: set = field(default_factory=set)
    removed: set = field(default_factory=set)
    others: int = 0  # Mails, and what waits for the commit.

    def __bool__(self):
        return bool(self.added or self.removed or self.others)

    def __str__(self):
        names = {name for name, _value in self.added | self.removed}
        return ", ".join(sorted(names)) or "something else"


def _keys(*prefixes):
    return dict(redis().eval(DUMP, 0, *prefixes))


def _kept_keys():
    return {(key.decode(), dump) for key, dump in _keys(*KEPT_IN_REDIS).items()}


def _rows(table):
    cursor = connection.create_cursor()
    cursor.execute(f"SELECT * FROM {table}")
    columns = [column[0] for column in cursor.description]
    return {(table, tuple(zip(columns, row, strict=True))) for row in cursor.fetchall()}


@contextmanager
def undone():
    keys = _keys("")
    with transaction.atomic():
        yield
        transaction.set_rollback(True)
    with redis().pipeline() as pipe:
        for key in {key for key, _dump in keys.items() ^ _keys("").items()}:
            pipe.delete(key)
            if key in keys:
                pipe.restore(key, 3_600_000, keys[key])
        pipe.execute()
    cache.clear()  # It holds allauth's counts of attempts.


@contextmanager
def watched():
    """The effects are known once the block ends."""
    effects, tables, before = Effects(), set(), _kept_keys()
    others = len(connection.run_on_commit) + len(mail.outbox)

    def remember_table(execute, sql, *arguments):
        if (write := WRITE.match(sql)) and write[1] not in tables:
            tables.add(write[1])
            before.update(_rows(write[1]))
        return execute(sql, *arguments)

    with connection.execute_wrapper(remember_table):
        yield effects
    after = _kept_keys().union(*map(_rows, tables))
    effects.added, effects.removed = after - before, before - after
    effects.others = len(connection.run_on_commit) + len(mail.outbox) - others
