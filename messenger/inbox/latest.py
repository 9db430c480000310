"""The capped Redis list of a member's latest unacknowledged deliveries, newest at the head.

An entry is `seq revision JSON`, so that the scripts need parse no JSON.
"""

import json
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import NamedTuple, Self, cast

from django.conf import settings
from redis.client import Pipeline

from core.redis.client import redis, script
from core.redis.derived import GUARD, Derived
from core.redis.keys import Expiring
from messenger.inbox import items
from messenger.inbox.items import Item
from messenger.models import Inbox

# Adds an entry if it continues the list. Returns 0 if the list must be rebuilt instead.
PUSH = """
local list, guard, acknowledged = KEYS[1], KEYS[2], tonumber(redis.call('GET', KEYS[3])) or 0
local seq, revision, first_waiting = tonumber(ARGV[1]), ARGV[2], tonumber(ARGV[3])
local newest, its_revision = string.match(redis.call('LINDEX', list, 0) or '', '^(%d+) (%d+) ')
redis.call('SET', guard, 1, 'EX', ARGV[6])
if seq <= acknowledged then return 1 end
if newest then
  if tonumber(newest) ~= seq - 1 or its_revision ~= revision then return 0 end
elseif seq ~= math.max(first_waiting, acknowledged + 1) or redis.call('EXISTS', list) == 1 then
  return 0
end
redis.call('LPUSH', list, ARGV[4])
redis.call('LTRIM', list, 0, math.min(tonumber(ARGV[5]) - 1, seq - first_waiting))
return 1
"""

# Drops the entries up to a number, and remembers it for a push that is still on its way.
DRAIN = """
local upto = math.max(tonumber(ARGV[1]), tonumber(redis.call('GET', KEYS[3])) or 0)
local newest = tonumber(string.match(redis.call('LINDEX', KEYS[1], 0) or '', '^%d+')) or 0
if newest > upto then
  redis.call('LTRIM', KEYS[1], 0, newest - upto - 1)
else
  redis.call('DEL', KEYS[1])
end
redis.call('SET', KEYS[2], 1, 'EX', ARGV[2])
redis.call('SET', KEYS[3], upto, 'EX', ARGV[2])
"""


class Entry(NamedTuple):
    revision: int
    item: Item

    @classmethod
    def parse(cls, stored: bytes) -> Self:
        _seq, revision, item = stored.split(b" ", 2)
        return cls(int(revision), json.loads(item))

    def __str__(self) -> str:
        return f"{self.item['seq']} {self.revision} {json.dumps(self.item, ensure_ascii=False)}"


UNREADABLE = Entry(revision=-1, item=cast(Item, {}))  # No inbox is at this revision.


def _from_sql(members: Sequence[int]) -> Mapping[int, list[Entry]]:
    found: dict[int, list[Entry]] = {member: [] for member in members}
    for inbox in Inbox.objects.filter(pk__in=members):
        if kept := inbox.waiting[-settings.INBOX_CAP :]:
            latest = items.from_sql(inbox.pk, after=kept[0] - 1, upto=kept[-1], limit=len(kept))
            found[inbox.pk] = [Entry(inbox.revision, item) for item in latest]
    return found


class DerivedInbox(Derived[int, list[Entry]]):
    """Oldest first, in Python."""

    def stored(self, part: int) -> list[Entry] | None:
        entries = redis().lrange(self.name(part), 0, settings.INBOX_CAP)
        try:
            return [Entry.parse(entry) for entry in reversed(entries)] or None  # type: ignore[arg-type]
        except ValueError:
            return [UNREADABLE]

    def store(self, pipe: Pipeline, part: int, value: list[Entry]) -> None:
        if value:
            pipe.lpush(self.name(part), *map(str, value))


LATEST = DerivedInbox("messenger:inbox:{member}", part=int, from_sql=_from_sql)
ACKNOWLEDGED = Expiring("messenger:acknowledged:{member}", ttl=timedelta(seconds=GUARD.seconds))


def _keys(member: int) -> list[str]:
    return [LATEST.name(member), GUARD.name(LATEST.name(member)), ACKNOWLEDGED.name(member)]


def push(inbox: Inbox, item: Item) -> None:
    numbers = [item["seq"], inbox.revision, inbox.waiting.start]
    args = [*numbers, str(Entry(inbox.revision, item)), settings.INBOX_CAP, GUARD.seconds]
    if not script(PUSH)(keys=_keys(inbox.pk), args=args):  # type: ignore[arg-type]
        LATEST.rebuild([inbox.pk])


def drain(member: int, upto: int) -> None:
    script(DRAIN)(keys=_keys(member), args=[upto, GUARD.seconds])
