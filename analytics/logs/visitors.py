"""The pseudonymous visitor id, which outlasts midnight, signing in and signing out.

A device is an address and a user agent, and its guests share an id. A member who signs in takes
that id into their session, and the device's guests get a new one. On signing out, the member hands
it back. Each such change is a `Handover`, kept in a Redis list for the device.
"""

import hashlib
import time
from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta
from functools import cache
from typing import NamedTuple

from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.http import HttpRequest
from django.utils.crypto import salted_hmac
from redis import RedisError

from core.redis.client import redis, script
from core.redis.keys import Expiring

# A list of sign-ins and sign-outs on a device. It lasts as long as a session, or the device's
# first id could be reused while a member has it. If it is lost, a visit may be split.
HANDOVERS = Expiring("analytics:log:device:{device}", ttl=timedelta(days=30))
MAX_HANDOVERS = 20
# This long after a sign-out, a guest at the device is taken to be somebody else.
HANDED_BACK_SECONDS = 3600
IN_SESSION = "visitor"

_READ = """#!lua flags=allow-oom
local found = {}
for device in string.gmatch(ARGV[2], '%S+') do
  if redis.call('EXPIRE', ARGV[1] .. device, ARGV[3]) == 1 then
    found[#found + 1] = {device, redis.call('LRANGE', ARGV[1] .. device, 0, -1)}
  end
end
return found
"""


class Handover(NamedTuple):
    since: float
    visitor: str
    member: str = ""  # The hash of the member who handed it back.


def pseudonym(text: str) -> str:
    data = text.encode(errors="surrogatepass")
    return hashlib.blake2s(data, key=_key(settings.SECRET_KEY), digest_size=8).hexdigest()


@cache
def _key(secret: str) -> bytes:
    return salted_hmac("access-log visitor", "", secret, algorithm="sha256").digest()


def device_of(request: HttpRequest) -> str:
    return pseudonym(f"{request.META.get('REMOTE_ADDR')} {request.META.get('HTTP_USER_AGENT')}")


def member_visitor(request: HttpRequest) -> str | None:
    """None for a guest, and where the page had no need to load the session."""
    session = getattr(getattr(request, "session", None), "_session_cache", {})
    if SESSION_KEY not in session:
        return None
    return session.get(IN_SESSION) or _member_hash(session[SESSION_KEY])


def handovers(devices: Iterable[str]) -> dict[str, list[Handover]]:
    """The history of each of these devices at which somebody has signed in."""
    found = script(_READ)(args=[HANDOVERS.prefix, " ".join(devices), HANDOVERS.seconds])
    return {device.decode(): _parsed(stored) for device, stored in found}


def guest_at(device: str, history: list[Handover], moment: float) -> Handover:
    """The guests' id at the time of a request, whose line may be sent after a later sign-in."""
    for handover in reversed(history):
        if handover.since <= moment:
            if handover.member and moment > handover.since + HANDED_BACK_SECONDS:
                return Handover(handover.since, pseudonym(f"{device} {handover.since}"))
            return handover
    return Handover(0, device)


def take_over(request: HttpRequest, member_id: int) -> None:
    if IN_SESSION in request.session:
        return
    device, now = device_of(request), time.time()
    with suppress(RedisError):
        earlier = _hand_over(device, Handover(now, pseudonym(f"{device} {now}")))
        # Of two sign-ins at once, the one that read the clock first may reach Redis second.
        is_overtaken = bool(earlier) and earlier[-1].since > now
        guest = guest_at(device, earlier, float("inf") if is_overtaken else now)
        is_free = guest.member in ("", _member_hash(member_id))
        request.session[IN_SESSION] = guest.visitor if is_free else _member_hash(member_id)


def hand_back(request: HttpRequest, member_id: int) -> None:
    if visitor := member_visitor(request):
        with suppress(RedisError):
            _hand_over(device_of(request), Handover(time.time(), visitor, _member_hash(member_id)))


def _member_hash(member_id: object) -> str:
    return pseudonym(f"member {member_id}")


def _hand_over(device: str, handover: Handover) -> list[Handover]:
    """Records a handover, and returns the earlier ones."""
    key = HANDOVERS.name(device)
    with redis().pipeline() as pipe:
        pipe.lrange(key, 0, -1)
        pipe.rpush(key, " ".join(map(str, handover)))
        pipe.ltrim(key, -MAX_HANDOVERS, -1)
        pipe.expire(key, HANDOVERS.seconds)
        return _parsed(pipe.execute()[0])


def _parsed(stored: list[bytes]) -> list[Handover]:
    fields = (each.decode().split(" ") for each in stored)
    return [Handover(float(since), visitor, member) for since, visitor, member in fields]
