"""Middleware that sets the Content-Security-Policy, and makes a form sent twice count once."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.middleware.csrf import CSRF_TOKEN_LENGTH
from redis import RedisError

from core.redis.client import script
from core.redis.keys import Expiring
from core.text import digest

CSP_HEADER = "Content-Security-Policy"


def content_policy(*form_targets: str) -> str:
    """A browser applies `form-action` to every redirect that follows a form, too."""
    directives = [
        "default-src 'self'",
        "script-src 'self'",
        # Plotly, the admin and allauth write styles inline. A style can load nothing from outside.
        "style-src 'self' 'unsafe-inline'",
        "img-src 'self' data:",
        "object-src 'none'",
        "base-uri 'none'",
        "frame-ancestors 'none'",
        " ".join(["form-action 'self'", *form_targets]),
    ]
    return "; ".join(directives)


class ContentPolicyMiddleware:
    """Sets the default policy. It has no nonce and one variant, so it needs no library."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response
        self.default = content_policy()

    def __call__(self, request: HttpRequest) -> HttpResponse:
        response = self.get_response(request)
        response.setdefault(CSP_HEADER, self.default)
        return response


# A browser's latest form and its response, so that a double click counts once. Only the latest is
# kept, so follow, unfollow and follow again all count.
LATEST_SUBMISSION = Expiring("core:submission:{browser}", ttl=timedelta(seconds=30))
# The longest that a repeat waits for the first, whose process may have died.
WAIT_SECONDS = 15
CLAIM, COOKIES = "SUBMISSION_CLAIM", "SUBMISSION_COOKIES"  # In `request.META`.

# The key holds the form's digest, followed by its answer once there is one.
_CLAIM = """
local held = redis.call('GET', KEYS[1])
if held and held:sub(1, #ARGV[1]) == ARGV[1] then return held:sub(#ARGV[1] + 1) end
redis.call('SET', KEYS[1], ARGV[1], 'EX', ARGV[2])
"""
_STORE_RESPONSE = """#!lua flags=allow-oom
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return end
if ARGV[2] == '' then return redis.call('DEL', KEYS[1]) end
redis.call('SET', KEYS[1], ARGV[1] .. ARGV[2], 'EX', ARGV[3])
"""


class ResubmissionMiddleware:
    """Makes a form that is sent twice, as by a double click, take effect once.

    The repeat gets the redirect and cookies of the first, whose response the browser dropped.

    Each rendering of a page masks the CSRF token anew, so the same token with the same values is
    the same form sent again. An answer that is no redirect saved nothing, and is not remembered.
    """

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        response = self.get_response(request)
        # Set here, or the session's middleware would take them for a repeat's own.
        for cookie in request.META.get(COOKIES, []):
            response.cookies.load(cookie)
        if claim := request.META.get(CLAIM):
            key, form = claim
            with suppress(RedisError):
                script(_STORE_RESPONSE)(
                    [key], [form, _serialize(response), LATEST_SUBMISSION.seconds]
                )
        return response

    def process_view(self, request: HttpRequest, view: Any, *args: Any) -> HttpResponse | None:
        # The API and webhooks take no forms of ours, and read their bodies themselves.
        if request.method != "POST" or getattr(view, "csrf_exempt", False):
            return None
        browser = request.COOKIES.get(settings.CSRF_COOKIE_NAME)
        if not browser or len(request.POST.get("csrfmiddlewaretoken", "")) != CSRF_TOKEN_LENGTH:
            return None
        key, form = LATEST_SUBMISSION.name(digest(browser)), _digest_of(request)
        with suppress(RedisError):  # The view decides whether it can do without Redis.
            while (answer := script(_CLAIM)([key], [form, WAIT_SECONDS])) == b"":
                time.sleep(0.05)
            if answer:
                location, request.META[COOKIES] = json.loads(answer)
                return HttpResponseRedirect(location)
            request.META[CLAIM] = key, form
        return None


def _digest_of(request: HttpRequest) -> str:
    files = [(file.name, file.size) for _name, sent in request.FILES.lists() for file in sent]
    values = [request.get_full_path(), list(request.POST.lists()), files]
    return digest(settings.SECRET_KEY + repr(values))  # Keyed, since it may cover a password.


def _serialize(response: HttpResponse) -> str:
    if not isinstance(response, HttpResponseRedirect):
        return ""
    cookies = [cookie.OutputString() for cookie in response.cookies.values()]
    return json.dumps([response["Location"], cookies])
