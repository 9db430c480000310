"""Sessions in Redis: the store and its middleware, a member's devices, and signing them out.

Each member has an index of their sessions, a hash from session key to user agent. Redis 7.0 cannot
expire a hash's fields. So each session is a key with its own lifetime, the index lasts as long as
the newest of them, and a field whose session has expired is ignored.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import lru_cache, wraps
from typing import Any, Concatenate, ParamSpec

from django.conf import settings
from django.contrib.auth import BACKEND_SESSION_KEY, HASH_SESSION_KEY, SESSION_KEY
from django.contrib.auth.models import AnonymousUser
from django.contrib.sessions.backends import cache
from django.contrib.sessions.backends.base import CreateError, UpdateError
from django.contrib.sessions.middleware import SessionMiddleware
from django.core.serializers.json import DjangoJSONEncoder
from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.translation import gettext as _
from redis import RedisError
from ua_parser import parse_os, parse_user_agent

from accounts import services, tokens
from accounts.auth import signed_in
from accounts.models import EndedSession, Member
from accounts.signals import sessions_ended
from core.batches import batched
from core.db import after_commit
from core.redis.client import redis, script
from core.redis.keys import Expiring
from core.redis.repair import BATCH_SIZE, RepairResult
from core.text import digest

Params = ParamSpec("Params")

LIFETIME = timedelta(seconds=settings.SESSION_COOKIE_AGE)
# A session. If it is lost, the member signs in again.
SESSION = Expiring("accounts:session:{key}", ttl=LIFETIME)
# A hash of a member's sessions. If it is lost, each is listed again at its next use.
INDEX = Expiring("accounts:devices:{member}", ttl=LIFETIME)
MAX_SESSIONS = 100
MAX_AGENT = 300
RENEW_EVERY_SECONDS = 60
FAMILIAR_NAMES = {"Mac OS X": "macOS", "Mobile Safari": "Safari", "HeadlessChrome": "Chrome"}

# A full index drops the session that expires soonest.
_ADD_TO_INDEX = """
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
{_ADD_TO_INDEX}"""
_RENEW = f"""#!lua flags=allow-oom
if redis.call('EXPIRE', KEYS[1], ARGV[2]) == 0 then return 0 end
{_ADD_TO_INDEX}"""


class SessionStore(cache.SessionStore):
    """Renews a session while it is in use, and updates the index in the same round trip."""

    cache_key_prefix = SESSION.prefix
    was_renewed = False
    agent = ""
    _member: str | None = None  # As last loaded or saved.
    _session_cache: dict[str, Any]

    def load(self) -> dict[str, Any]:
        # Django's store takes an unreachable Redis for "no session", and deletes the cookie.
        with redis().pipeline(transaction=False) as pipe:
            pipe.get(self.cache_key)
            pipe.ttl(self.cache_key)
            stored, seconds_left = pipe.execute()
        if stored is None:
            self._session_key = None
            return {}
        data: dict[str, Any] = json.loads(stored)
        if BACKEND_SESSION_KEY in data:  # An older session may name the one backend's old path.
            data[BACKEND_SESSION_KEY] = settings.AUTHENTICATION_BACKENDS[0]
        self._session_cache, self._member = data, data.get(SESSION_KEY)
        if seconds_left <= self.get_expiry_age() - RENEW_EVERY_SECONDS:
            self.renew()
        return data

    def renew(self) -> None:
        """Only extends the lifetime. A save could undo what a parallel request has just stored.

        It also adds a session that is missing from the index.
        """
        if key := self.session_key:
            self.was_renewed = self._run_script(_RENEW, key, self.get_expiry_age())

    def save(self, must_create: bool = False) -> None:
        if self.session_key is None:
            return self.create()
        key = self.session_key
        data = self._get_session(no_load=must_create)  # type: ignore[attr-defined]
        self._member = data.get(SESSION_KEY)
        encoded, seconds = json.dumps(data, cls=DjangoJSONEncoder), max(self.get_expiry_age(), 1)
        # XX refuses a session that has been deleted, so saving never undoes a sign-out.
        if not self._run_script(_STORE, key, seconds, encoded, "NX" if must_create else "XX"):
            raise CreateError if must_create else UpdateError

    def delete(self, session_key: str | None = None) -> None:
        if self._member and (key := session_key or self.session_key):
            _revoke(self._member, [key])
        else:
            super().delete(session_key)

    def pretend_empty(self) -> None:
        """For this request only. The key is kept, and with it the cookie."""
        self._session_cache = {}

    def _run_script(self, source: str, key: str, seconds: int, *more: str) -> bool:
        keys = [SESSION.name(key), *([INDEX.name(self._member)] if self._member else [])]
        agent = self.agent[:MAX_AGENT].encode(errors="replace")
        arguments: list[Any] = [key, seconds, agent, SESSION.prefix, MAX_SESSIONS]
        return bool(script(source)(keys, [*arguments, *more]))


class SlidingSessionMiddleware(SessionMiddleware):
    """Renews the cookie whenever the session in Redis was renewed."""

    def process_request(self, request: HttpRequest) -> None:
        request.session = session = SessionStore(request.COOKIES.get(settings.SESSION_COOKIE_NAME))
        session.agent = request.META.get("HTTP_USER_AGENT", "")

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        response = super().process_response(request, response)
        session = request.session
        if session.is_empty() and not session.modified:
            # Its key may just have been replaced, and deleting the cookie would lose the new one.
            response.cookies.pop(settings.SESSION_COOKIE_NAME, None)
        key = isinstance(session, SessionStore) and session.was_renewed and session.session_key
        if key and settings.SESSION_COOKIE_NAME not in response.cookies:
            response.set_cookie(
                settings.SESSION_COOKIE_NAME,
                key,
                max_age=session.get_expiry_age(),
                secure=settings.SESSION_COOKIE_SECURE,
                httponly=True,
                samesite=settings.SESSION_COOKIE_SAMESITE or None,
            )
        return response


def public_page(
    view: Callable[Concatenate[HttpRequest, Params], HttpResponse],
) -> Callable[Concatenate[HttpRequest, Params], HttpResponse]:
    """While Redis is down, the page is shown as a guest would see it, and not refused."""

    @wraps(view)
    def page(request: HttpRequest, /, *args: Params.args, **kwargs: Params.kwargs) -> HttpResponse:
        if isinstance(request.session, SessionStore):
            try:
                request.session.keys()
            except RedisError:
                request.session.pretend_empty()
                request.user = AnonymousUser()
        signed_in(request)  # Resolves the lazy user before a template asks.
        return view(request, *args, **kwargs)

    return page


@dataclass(frozen=True)
class Session:
    key: str = field(repr=False)
    agent: str
    used_at: datetime
    expires_at: datetime

    @property
    def id(self) -> str:
        """May be shown, unlike the key."""
        return digest(self.key)[:20]

    @property
    def browser(self) -> str:
        return browser_name(self.agent)


def sessions_of(member: Member) -> list[Session]:
    """The latest used first. Those that a new password has ended are left out."""
    agents, now = _user_agents(member.pk), timezone.now()
    with redis().pipeline(transaction=False) as pipe:
        for key in agents:
            pipe.get(SESSION.name(key))
            pipe.ttl(SESSION.name(key))
        replies = pipe.execute()
    expected = str(member.pk), member.get_session_auth_hash()
    found, gone = [], []
    for key, stored, seconds_left in zip(agents, replies[::2], replies[1::2], strict=True):
        data = json.loads(stored or "{}")
        if (data.get(SESSION_KEY), data.get(HASH_SESSION_KEY)) == expected:
            # Each use renews the lifetime, so what is left of it gives the last use.
            expires_at = now + timedelta(seconds=seconds_left)
            found.append(Session(key, agents[key], expires_at - LIFETIME, expires_at))
        elif stored is None:
            gone.append(key)
    _delete(member.pk, gone)
    return sorted(found, key=lambda session: session.used_at, reverse=True)


def end_session(member: Member, id: str) -> None:
    _revoke(member.pk, [session.key for session in sessions_of(member) if session.id == id])
    sessions_ended.send(Member, member=member)


def end_all_sessions(member: Member, *, but: str | None = None) -> None:
    """Decided in SQL, so it holds without Redis, and for sessions that the index never knew.

    The session named by `but` needs `update_session_auth_hash`.
    """
    Member.objects.filter(pk=member.pk).update(session_epoch=F("session_epoch") + 1)
    member.refresh_from_db(fields=["session_epoch"])
    services.cancel_email_change(member)  # One of them may have asked for it.
    after_commit(delete_sessions, member.pk, but=but)
    sessions_ended.send(Member, member=member)


def after_new_password(member: Member, *, keep_tokens: bool = False) -> None:
    """A new password ends the sessions by itself. This closes an intruder's other ways in."""
    services.cancel_email_change(member)
    if not keep_tokens:
        tokens.revoke_all_tokens(member)


def delete_sessions(member: int, *, but: str | None = None) -> None:
    _delete(member, [key for key in _user_agents(member) if key != but])


def _user_agents(member: int) -> dict[str, str]:
    """By session key."""
    stored: dict[bytes, bytes] = redis().hgetall(INDEX.name(member))  # type: ignore[assignment]
    return {key.decode(): agent.decode() for key, agent in stored.items()}


def _delete(member: int | str, keys: list[str]) -> None:
    if keys:
        with redis().pipeline() as pipe:
            pipe.unlink(*map(SESSION.name, keys))
            pipe.hdel(INDEX.name(member), *keys)
            pipe.execute()


def _revoke(member: int | str, keys: list[str]) -> None:
    """Also records them in SQL, so that an older copy of Redis cannot bring them back."""
    _delete(member, keys)
    expires_at = timezone.now() + LIFETIME
    records = [EndedSession(digest=digest(key), expires_at=expires_at) for key in keys]
    EndedSession.objects.bulk_create(records, ignore_conflicts=True)


def repair_sessions(*, check_only: bool) -> RepairResult:
    """Deletes revoked sessions that are in Redis again.

    The result names them by digest, since a key would sign its reader in.
    """
    result = RepairResult(SESSION.pattern)
    for keys in batched(SESSION.existing(), BATCH_SIZE):
        result.compared += len(keys)
        names = {digest(key): SESSION.name(key) for key in keys}
        revoked = EndedSession.objects.filter(digest__in=names).values_list("digest", flat=True)
        # One that has gone since the scan was being ended just then.
        still_there = redis().exists if check_only else redis().unlink
        result.drifted += [f"digest {each}" for each in revoked if still_there(names[each])]
    if not check_only:
        EndedSession.objects.filter(expires_at__lt=timezone.now()).delete()
    return result


def browser_name(agent: str) -> str:
    """Such as "Firefox on Windows"."""
    browser, system = _families(agent)
    browser = browser or _("Unknown browser")
    if not system:
        return browser
    return _("%(browser)s on %(system)s") % {"browser": browser, "system": system}


@lru_cache(maxsize=1000)
def _families(agent: str) -> list[str]:
    parts = parse_user_agent(agent), parse_os(agent)
    families = [part.family if part else "" for part in parts]
    return [FAMILIAR_NAMES.get(family, family).removesuffix(" Mobile") for family in families]
