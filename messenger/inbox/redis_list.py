"""The capped Redis list of a member's latest unacknowledged deliveries.

The newest entry is at the head. An entry is `seq revision JSON`, so that the Lua scripts do not
have to parse JSON.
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
from messenger.inbox.models import Delivery, Inbox, InboxItem

# Adds an entry if it is the next in the list. Returns 0 if the list must be rebuilt instead.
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

# Drops the entries up to a number, and stores that number in case a late push follows.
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
    item: InboxItem

    @classmethod
    def parse(cls, stored: bytes) -> Self:
        _seq, revision, item = stored.split(b" ", 2)
        return cls(int(revision), json.loads(item))

    def __str__(self) -> str:
        return f"{self.item['seq']} {self.revision} {json.dumps(self.item, ensure_ascii=False)}"


UNREADABLE = Entry(revision=-1, item=cast(InboxItem, {}))  # No inbox has this revision.


def _from_sql(members: Sequence[int]) -> Mapping[int, list[Entry]]:
    entries: dict[int, list[Entry]] = {member: [] for member in members}
    for inbox in Inbox.objects.filter(pk__in=members):
        if numbers := inbox.waiting[-settings.INBOX_CAP :]:
            rows = Delivery.objects.filter(inbox=inbox, seq__range=(numbers[0], numbers[-1]))
            items = rows.as_items(len(numbers))
            entries[inbox.pk] = [Entry(inbox.revision, item) for item in items]
    return entries


class InboxList(Derived[int, list[Entry]]):
    """In Python the entries are oldest first."""

    def stored(self, part: int) -> list[Entry] | None:
        entries = redis().lrange(self.name(part), 0, settings.INBOX_CAP)
        try:
            return [Entry.parse(entry) for entry in reversed(entries)] or None  # type: ignore[arg-type]
        except ValueError:
            return [UNREADABLE]

    def store(self, pipe: Pipeline, part: int, value: list[Entry]) -> None:
        if value:
            pipe.lpush(self.name(part), *map(str, value))


# A list of a member's latest unacknowledged deliveries.
INBOX_LIST = InboxList("messenger:inbox:{member}", part=int, from_sql=_from_sql)
# How far the inbox was just acknowledged.
ACKNOWLEDGED = Expiring("messenger:acknowledged:{member}", ttl=timedelta(seconds=GUARD.seconds))


def push(inbox: Inbox, item: InboxItem) -> None:
    numbers = [item["seq"], inbox.revision, inbox.waiting.start]
    args = [*numbers, str(Entry(inbox.revision, item)), settings.INBOX_CAP, GUARD.seconds]
    if not script(PUSH)(keys=_keys(inbox.pk), args=args):  # type: ignore[arg-type]
        INBOX_LIST.rebuild([inbox.pk])


def drain(member: int, upto: int) -> None:
    script(DRAIN)(keys=_keys(member), args=[upto, GUARD.seconds])


def _keys(member: int) -> list[str]:
    name = INBOX_LIST.name(member)
    return [name, GUARD.name(name), ACKNOWLEDGED.name(member)]
