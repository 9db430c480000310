"""The pseudonymous visitor id, which outlasts midnight, signing in and signing out.

A device is an address and an agent. Its guests share an id. A member who signs in takes that id
into their session, and the device's guests get a new one; on signing out, they hand it back.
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
from django.contrib.auth.signals import user_logged_in, user_logged_out
from django.dispatch import receiver
from django.http import HttpRequest
from django.utils.crypto import salted_hmac
from redis import RedisError

from accounts.models import Member
from core.redis.client import redis, script
from core.redis.keys import Expiring

# As long as a session, or the device's first id would be given out while a member holds it.
HANDOVERS = Expiring("analytics:log:device:{device}", ttl=timedelta(days=30))
HANDOVERS_KEPT = 20
# After this, a guest at the device is taken for somebody else.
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
    holder: str = ""  # The member who handed it back.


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
    return session.get(IN_SESSION) or _holder(session[SESSION_KEY])


def handovers(devices: Iterable[str]) -> dict[str, list[Handover]]:
    """Of those devices at which somebody has signed in."""
    found = script(_READ)(args=[HANDOVERS.prefix, " ".join(devices), HANDOVERS.seconds])
    return {device.decode(): _parsed(stored) for device, stored in found}


def guest_at(device: str, history: list[Handover], moment: float) -> Handover:
    """By the request's time, since its line may be sent after a later sign-in."""
    for handover in reversed(history):
        if handover.since <= moment:
            if handover.holder and moment > handover.since + HANDED_BACK_SECONDS:
                return Handover(handover.since, pseudonym(f"{device} {handover.since}"))
            return handover
    return Handover(0, device)


@receiver(user_logged_in)
def take_over(request: HttpRequest, user: Member, **_signal: object) -> None:
    if IN_SESSION in request.session:
        return
    device, now = device_of(request), time.time()
    with suppress(RedisError):
        earlier = _hand_over(device, Handover(now, pseudonym(f"{device} {now}")))
        guest = guest_at(device, earlier, float("inf") if _is_after(earlier, now) else now)
        is_free = guest.holder in ("", _holder(user.pk))
        request.session[IN_SESSION] = guest.visitor if is_free else _holder(user.pk)


def _is_after(history: list[Handover], moment: float) -> bool:
    """Of two sign-ins at once, the one that read the clock first may reach Redis second."""
    return bool(history) and history[-1].since > moment


@receiver(user_logged_out)
def hand_back(request: HttpRequest, user: Member | None, **_signal: object) -> None:
    if user and (visitor := member_visitor(request)):
        with suppress(RedisError):
            _hand_over(device_of(request), Handover(time.time(), visitor, _holder(user.pk)))


def _holder(member_id: object) -> str:
    return pseudonym(f"member {member_id}")


def _hand_over(device: str, handover: Handover) -> list[Handover]:
    """Returns those before it."""
    key = HANDOVERS.name(device)
    with redis().pipeline() as pipe:
        pipe.lrange(key, 0, -1)
        pipe.rpush(key, " ".join(map(str, handover)))
        pipe.ltrim(key, -HANDOVERS_KEPT, -1)
        pipe.expire(key, HANDOVERS.seconds)
        return _parsed(pipe.execute()[0])


def _parsed(stored: list[bytes]) -> list[Handover]:
    fields = (each.decode().split(" ") for each in stored)
    return [Handover(float(since), visitor, holder) for since, visitor, holder in fields]
