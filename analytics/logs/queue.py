"""The bounded Redis list of log lines on their way to the collector.

An entry is a host, a space and a line. It stays in the list until its batch is acknowledged.
"""

import secrets
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import islice

from analytics.logs.files import checked_host
from core.redis.client import redis, script
from core.redis.keys import Buffered, Expiring

# A list of the log lines that are not yet collected.
LINES = Buffered("analytics:log:lines")
# The total size of the uncollected lines.
BYTES = Buffered("analytics:log:bytes")
# A hash of the batch being written: its token, its length, and where it begins in each file.
BATCH = Buffered("analytics:log:batch")
# How many log lines were dropped.
DROPPED = Expiring("analytics:log:dropped", ttl=timedelta(days=30))
# The number and size of a sender's last push, so that a retry is not doubled.
RECEIPT = Expiring("analytics:log:receipt:{sender}", ttl=timedelta(days=1))

# In an entry, in place of a host: a request to this site that is not a page view.
BACKGROUND = "/background"

MAX_LINES = 200_000
MAX_BYTES = 64 * 1024 * 1024
# In a push or a batch. More would stall Redis, and Lua unpacks no more than 8,000 values.
BATCH_LINES = 2000
# Below the client's time-out, which also applies to blocking commands.
WAIT_SECONDS = 0.4

_PUSH = """#!lua
local lines, bytes, dropped, receipt = unpack(KEYS)
local number, lost, drops_rest = tonumber(ARGV[1]), tonumber(ARGV[2]), ARGV[3] == '1'
local last = redis.call('HMGET', receipt, 'number', 'taken')
if number > 0 and last[1] and number <= tonumber(last[1]) then return tonumber(last[2]) end
local length, first = redis.call('LLEN', lines), 8
local size = length > 0 and tonumber(redis.call('GET', bytes)) or 0
local room, most_bytes, taken = tonumber(ARGV[4]) - length, tonumber(ARGV[5]), 0
for i = first, math.min(#ARGV, first + room - 1) do
  if size + #ARGV[i] > most_bytes then break end
  size, taken = size + #ARGV[i], taken + 1
end
if taken > 0 then
  redis.call('RPUSH', lines, unpack(ARGV, first, first + taken - 1))
  redis.call('SET', bytes, size)
end
if drops_rest then lost = lost + #ARGV - first + 1 - taken end
if lost > 0 then
  redis.call('INCRBY', dropped, lost)
  redis.call('EXPIRE', dropped, ARGV[6])
end
if number > 0 and (taken > 0 or drops_rest) then
  redis.call('HSET', receipt, 'number', number, 'taken', taken)
  redis.call('EXPIRE', receipt, ARGV[7])
end
return taken
"""
# The collector's scripts run in a full Redis too, since they are what makes room.
_TAKE = """#!lua flags=allow-oom
local lines, batch = unpack(KEYS)
local length = redis.call('HGET', batch, 'length')
local entries = redis.call('LRANGE', lines, 0, tonumber(length or ARGV[2]) - 1)
if #entries > 0 and not length then
  redis.call('HSET', batch, 'token', ARGV[1], 'length', #entries)
end
return {entries, redis.call('HGETALL', batch)}
"""
_RECORD_START = """#!lua flags=allow-oom
if redis.call('HGET', KEYS[1], 'token') == ARGV[1] then
  redis.call('HSET', KEYS[1], ARGV[2], ARGV[3])
end
"""
_ACKNOWLEDGE = """#!lua flags=allow-oom
local lines, batch, bytes, dropped = unpack(KEYS)
if redis.call('HGET', batch, 'token') ~= ARGV[1] then return end
redis.call('LTRIM', lines, redis.call('HGET', batch, 'length'), -1)
redis.call('DEL', batch)
if redis.call('DECRBY', bytes, ARGV[2]) <= 0 then redis.call('DEL', bytes) end
if ARGV[3] ~= '0' then
  redis.call('INCRBY', dropped, ARGV[3])
  redis.call('EXPIRE', dropped, ARGV[4])
end
"""


def offer(host: str, lines: Iterable[str | bytes], *, sender: str = "", number: int = 0) -> int:
    """Appends a site's finished lines as far as there is room, and returns how many it took.

    It takes at most `BATCH_LINES` at a call, and leaves half of the list to the web processes.
    Raises RedisError, or ValueError for a bad host. A `sender` whose numbers rise whenever lines
    are taken may repeat a call under the same number, and nothing is doubled.
    """
    site, entries = checked_host(host).encode(), []
    for line in islice(lines, BATCH_LINES):
        data = line if isinstance(line, bytes) else line.encode(errors="backslashreplace")
        entries.append(b"%s %s" % (site, data.rstrip(b"\r\n").replace(b"\n", b"\\n")))
    return _push(entries, sender, number, 0, 0, MAX_LINES // 2, MAX_BYTES // 2)


def push(entries: Sequence[bytes], *, sender: str, number: int, lost: int) -> None:
    """Appends a web process's entries. What does not fit counts as dropped, as do `lost` lines.

    A push that timed out may have been carried out, so a sender's `number` counts only once.
    """
    _push(entries, sender, number, lost, 1, MAX_LINES, MAX_BYTES)


def _push(entries: Sequence[bytes], sender: str, *terms: int) -> int:
    keys = [LINES.name(), BYTES.name(), DROPPED.name(), RECEIPT.name(sender)]
    return int(script(_PUSH)(keys, [*terms, DROPPED.seconds, RECEIPT.seconds, *entries]))


def dropped() -> int:
    """How many lines were lost. The count starts again after 30 days without a loss."""
    return int(redis().get(DROPPED.name()) or 0)


def wait() -> None:
    """Blocks until there is a line, or for `WAIT_SECONDS`. The line is popped back in place."""
    redis().blmove(LINES.name(), LINES.name(), WAIT_SECONDS, "LEFT", "LEFT")  # type: ignore[arg-type]


@dataclass(frozen=True)
class Batch:
    entries: list[bytes]
    state: dict[bytes, bytes]  # The hash BATCH.

    def start_in(self, file: str) -> int | None:
        """Where an earlier attempt began to write."""
        start = self.state.get(file.encode())
        return None if start is None else int(start)

    def record_start(self, file: str, start: int) -> None:
        script(_RECORD_START)([BATCH.name()], [self.state[b"token"], file, start])

    def acknowledge(self, *, dropped: int) -> None:
        keys = [LINES.name(), BATCH.name(), BYTES.name(), DROPPED.name()]
        size = sum(map(len, self.entries))
        script(_ACKNOWLEDGE)(keys, [self.state[b"token"], size, dropped, DROPPED.seconds])


def take() -> Batch | None:
    """The oldest lines. Until they are acknowledged, the same batch is given again."""
    keys = [LINES.name(), BATCH.name()]
    entries, state = script(_TAKE)(keys, [secrets.token_hex(8), BATCH_LINES])
    return Batch(entries, dict(zip(state[::2], state[1::2], strict=True))) if entries else None
