"""The hourly counters in Redis, and how a flush takes them.

Counts gather in one hash, which its first count gives a token. A flush renames the hash, and
deletes it only once SQL holds its counts and its token.
"""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from core.redis.client import redis, script
from core.redis.keys import Buffered

# Fields are "raw|unique DAY HOUR KIND SUBJECT", written by count.lua. The field "" is the token.
WAITING = Buffered("analytics:counts:waiting")
TAKEN = Buffered("analytics:counts:taken")
MAX_WAITING = 500_000
SEARCH = "search"

TAKE = """
if redis.call('EXISTS', KEYS[1]) == 1 then redis.call('RENAMENX', KEYS[1], KEYS[2]) end
return redis.call('HGET', KEYS[2], '')
"""
RELEASE = "if redis.call('HGET', KEYS[1], '') == ARGV[1] then redis.call('UNLINK', KEYS[1]) end"


class Counter(NamedTuple):
    day: date
    hour: int
    kind: str
    subject: str


@dataclass(frozen=True)
class Batch:
    token: str
    # Raw and deduplicated.
    counts: dict[Counter, list[int]]


def take() -> Batch | None:
    """The batch that an earlier flush left behind, or else all that is waiting."""
    token = script(TAKE)(keys=[WAITING.name(), TAKEN.name()])
    if token is None:
        return None
    fields = dict(redis().hscan_iter(TAKEN.name(), count=1000))
    if redis().hget(TAKEN.name(), "") != token:  # Another flush has finished it meanwhile.
        return None
    counts: dict[Counter, list[int]] = defaultdict(lambda: [0, 0])
    for field, count in fields.items():
        if field:
            measure, day, hour, kind, subject = field.decode().split(" ", 4)
            counter = Counter(date.fromisoformat(day), int(hour), kind, subject)
            counts[counter][measure == "unique"] = int(count)
    return Batch(token.decode(), counts)


def release(batch: Batch) -> None:
    script(RELEASE)(keys=[TAKEN.name()], args=[batch.token])
