"""Sessions in Redis that slide while in use, and that an outage does not end."""

import json
from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec

from django.conf import settings
from django.contrib.auth import BACKEND_SESSION_KEY, SESSION_KEY
from django.contrib.auth.models import AnonymousUser
from django.contrib.sessions.backends import cache
from django.contrib.sessions.backends.base import CreateError, UpdateError
from django.contrib.sessions.middleware import SessionMiddleware
from django.core.serializers.json import DjangoJSONEncoder
from django.http import HttpRequest, HttpResponse
from redis import RedisError

from accounts.devices import index
from accounts.devices.ended import end_for_good
from accounts.devices.index import SESSION
from accounts.requests import signed_in
from core.redis.client import redis

Params = ParamSpec("Params")

SLIDE_EVERY_SECONDS = 60


class SessionStore(cache.SessionStore):
    """Keeps its member's index, in the round trips that it makes anyway."""

    cache_key_prefix = SESSION.prefix
    slid = False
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
        if BACKEND_SESSION_KEY in data:  # There is one. An older session knows it by another name.
            data[BACKEND_SESSION_KEY] = settings.AUTHENTICATION_BACKENDS[0]
        self._session_cache, self._member = data, data.get(SESSION_KEY)
        if seconds_left <= self.get_expiry_age() - SLIDE_EVERY_SECONDS:
            self.renew()
        return data

    def renew(self) -> None:
        """A touch, not a save, which could undo what a parallel request has just stored."""
        seconds = self.get_expiry_age()
        if key := self.session_key:
            self.slid = index.renew(key, member=self._member, seconds=seconds, agent=self.agent)

    def save(self, must_create: bool = False) -> None:
        if self.session_key is None:
            return self.create()
        key = self.session_key
        data = self._get_session(no_load=must_create)  # type: ignore[attr-defined]
        self._member = data.get(SESSION_KEY)
        if not index.store(
            key,
            json.dumps(data, cls=DjangoJSONEncoder).encode(),
            is_new=must_create,
            member=self._member,
            seconds=self.get_expiry_age(),
            agent=self.agent,
        ):
            raise CreateError if must_create else UpdateError

    def delete(self, session_key: str | None = None) -> None:
        if self._member and (key := session_key or self.session_key):
            end_for_good(self._member, [key])
        else:
            super().delete(session_key)

    def pretend_empty(self) -> None:
        """For this request only. The key is kept, and with it the cookie."""
        self._session_cache = {}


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
        slid = isinstance(session, SessionStore) and session.slid and session.session_key
        if slid and settings.SESSION_COOKIE_NAME not in response.cookies:
            response.set_cookie(
                settings.SESSION_COOKIE_NAME,
                slid,
                max_age=session.get_expiry_age(),
                secure=settings.SESSION_COOKIE_SECURE,
                httponly=True,
                samesite=settings.SESSION_COOKIE_SAMESITE or None,
            )
        return response


def public_page(
    view: Callable[Concatenate[HttpRequest, Params], HttpResponse],
) -> Callable[Concatenate[HttpRequest, Params], HttpResponse]:
    """While Redis is away, this page is shown as to a guest rather than refused."""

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
