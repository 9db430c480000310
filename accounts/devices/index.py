"""Each member's sessions, as a hash of session key to user agent.

Redis 7.0 cannot expire a hash's fields. So each session is a key with its own lifetime, the index
lasts as long as the newest of them, and a field whose session has gone counts for nothing.
"""

from datetime import timedelta

from django.conf import settings

from core.redis.client import redis, script
from core.redis.keys import Expiring

LIFETIME = timedelta(seconds=settings.SESSION_COOKIE_AGE)
SESSION = Expiring("accounts:session:{key}", ttl=LIFETIME)
INDEX = Expiring("accounts:devices:{member}", ttl=LIFETIME)
MAX_SESSIONS = 100
MAX_AGENT = 300

# A full index drops the session that is nearest its end, or past it.
_ENTER = """
local index, key, seconds, agent, prefix = KEYS[2], ARGV[1], ARGV[2], ARGV[3], ARGV[4]
if not index then return 1 end
redis.call(agent == '' and 'HSETNX' or 'HSET', index, key, agent)
if redis.call('TTL', index) <= tonumber(seconds) then redis.call('EXPIRE', index, seconds) end
if redis.call('HLEN', index) > tonumber(ARGV[5]) then
  local stalest, least = nil, math.huge
  for _, other in ipairs(redis.call('HKEYS', index)) do
    local left = redis.call('PTTL', prefix .. other)
    if other ~= key and left < least then stalest, least = other, left end
  end
  redis.call('DEL', prefix .. stalest)
  redis.call('HDEL', index, stalest)
end
return 1
"""
_STORE = f"""
if not redis.call('SET', KEYS[1], ARGV[6], 'EX', ARGV[2], ARGV[7]) then return 0 end
{_ENTER}"""
_RENEW = f"""#!lua flags=allow-oom
if redis.call('EXPIRE', KEYS[1], ARGV[2]) == 0 then return 0 end
{_ENTER}"""


def store(
    key: str, data: bytes, *, is_new: bool, member: str | None, seconds: int, agent: str
) -> bool:
    """False if a new key is taken, or an old one has gone: saving never undoes a revocation."""
    return _run(_STORE, key, member, max(seconds, 1), agent, data, "NX" if is_new else "XX")


def renew(key: str, *, member: str | None, seconds: int, agent: str) -> bool:
    """Also enters a session that was made before there was an index."""
    return _run(_RENEW, key, member, seconds, agent)


def agents(member: int) -> dict[str, str]:
    """By session key."""
    stored: dict[bytes, bytes] = redis().hgetall(INDEX.name(member))  # type: ignore[assignment]
    return {key.decode(): agent.decode() for key, agent in stored.items()}


def end(member: int | str, keys: list[str]) -> None:
    if keys:
        with redis().pipeline() as pipe:
            pipe.unlink(*map(SESSION.name, keys))
            pipe.hdel(INDEX.name(member), *keys)
            pipe.execute()


def _run(
    source: str, key: str, member: str | None, seconds: int, agent: str, *more: bytes | str
) -> bool:
    keys = [SESSION.name(key), *([INDEX.name(member)] if member else [])]
    name = agent[:MAX_AGENT].encode(errors="replace")
    return bool(script(source)(keys, [key, seconds, name, SESSION.prefix, MAX_SESSIONS, *more]))
