"""Sessions in Redis that slide while in use, and that an outage does not end."""

from collections.abc import Callable
from datetime import timedelta
from functools import wraps
from typing import Any, Concatenate, ParamSpec

from django.conf import settings
from django.contrib.auth.models import AnonymousUser
from django.contrib.sessions.backends import cache
from django.contrib.sessions.middleware import SessionMiddleware
from django.http import HttpRequest, HttpResponse
from redis import RedisError

from core.connection import redis
from core.keys import Expiring

Params = ParamSpec("Params")

SESSION = Expiring("accounts:session:{key}", ttl=timedelta(seconds=settings.SESSION_COOKIE_AGE))
SLIDE_EVERY_SECONDS = 60


class SessionStore(cache.SessionStore):
    cache_key_prefix = SESSION.prefix
    slid = False
    _cache: Any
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
        data: dict[str, Any] = self._cache.client.decode(stored)
        lifetime = self.get_expiry_age(expiry=data.get("_session_expiry"))
        if seconds_left <= lifetime - SLIDE_EVERY_SECONDS:
            # A touch, not a save, which could undo what a parallel request has just stored.
            self.slid = self._cache.touch(self.cache_key, lifetime)
        return data

    def pretend_empty(self) -> None:
        """For this request only. The key is kept, and with it the cookie."""
        self._session_cache = {}


class SlidingSessionMiddleware(SessionMiddleware):
    """Renews the cookie whenever the session in Redis was renewed."""

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        response = super().process_response(request, response)
        session = request.session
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
        return view(request, *args, **kwargs)

    return page
