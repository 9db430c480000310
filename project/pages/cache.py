"""Serves guests the pages that this process has rendered before, while they are current."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from hashlib import sha256
from typing import Any, NamedTuple

from django.conf import settings
from django.contrib.auth.models import AnonymousUser
from django.core.exceptions import SynchronousOnlyOperation
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.middleware.csrf import get_token
from django.urls import ResolverMatch
from django.utils.cache import get_conditional_response
from isal import igzip

from analytics.counters.middleware import count_page
from core.cache import pages
from core.cache.memory import MEGABYTE, Memory
from core.cache.pages import FRESH, FRESH_END, FRESH_START, WATCHED, Watched, is_impersonal
from core.cache.versions import are_current, versions_so_far
from core.text import digest
from project.server.thread_pool import ON_EVENT_LOOP, NeedsThread

TOKEN_FIELD = pages.TOKEN_FIELD.encode()
FILLED_TOKEN_FIELD = re.compile(pages.FILLED_TOKEN_FIELD.encode())
FILLED_FRESH_PART = re.compile(f"{FRESH_START}.*?{FRESH_END}".encode(), re.DOTALL)
ACCEPTS_GZIP = re.compile(r"\bgzip\b(?!\s*;\s*q=0(?:\.0*)?(?![.\d]))")
BYTES_BESIDE_BODY = 3000


class Page(NamedTuple):
    origin: str
    versions: dict[str, str]
    watched: list[Watched]
    render_fresh: Callable[[HttpRequest], str] | None
    route: ResolverMatch | None
    headers: dict[str, str]
    gzipped: bytes  # Without its CSRF token and its fresh part.
    digest: str
    has_form: bool


_pages: Memory[Page] = Memory(32 * MEGABYTE)


def _key(meta: Mapping[str, Any]) -> tuple[str, str]:
    return meta["PATH_INFO"], meta.get("QUERY_STRING", "")


def may_be_cached(environ: Mapping[str, Any]) -> bool:
    """A quick guess, for the gateway."""
    is_guest = f"{settings.SESSION_COOKIE_NAME}=" not in environ.get("HTTP_COOKIE", "")
    return is_guest and _pages.get(_key(environ)) is not None


class PageCacheMiddleware:
    """The middleware above it runs for a cached page too, so that is logged and has a token."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        if (response := _cached_response(request)) is None:
            if ON_EVENT_LOOP in request.META:
                raise NeedsThread
            response = self.get_response(request)
            if (page := _page_of(request, response)) is None:
                return response
            key = _key(request.META)
            _pages.put(key, page, len(page.gzipped) + len(str(key)) + BYTES_BESIDE_BODY)
            response = _response(page, request)
        if "HTTP_IF_NONE_MATCH" not in request.META:
            return response
        return get_conditional_response(request, response["ETag"], None, response) or response


def _origin(request: HttpRequest) -> str:
    return f"{request.scheme}://{request.get_host()}"


def _cached_response(request: HttpRequest) -> HttpResponse | None:
    page = _pages.get(_key(request.META)) if is_impersonal(request) else None
    if not (page and page.origin == _origin(request) and are_current(page.versions)):
        return None
    request.user, request.resolver_match = AnonymousUser(), page.route  # For counting and the log.
    with suppress(SynchronousOnlyOperation):  # Counting reads SQL if Redis has lost the day.
        if all(read(request) == value for read, value in page.watched):
            response = _response(page, request)
            count_page(request, response)
            return response
    return None


def _page_of(request: HttpRequest, response: HttpResponse) -> Page | None:
    versions, watched = versions_so_far(), request.META.get(WATCHED)
    if not versions or watched is None or response.status_code != 200 or response.cookies:
        return None
    body, forms = FILLED_TOKEN_FIELD.subn(TOKEN_FIELD, response.content)
    body = FILLED_FRESH_PART.sub(FRESH_START.encode(), body, 1)
    # A browser asks again each time, and a proxy keeps nothing that may hold a token.
    headers = {"Cache-Control": "private, no-cache", **response.headers}
    return Page(
        origin=_origin(request),
        versions=versions,
        watched=watched,
        render_fresh=request.META.get(FRESH),
        route=request.resolver_match,
        headers=headers | {"Vary": "Cookie, Accept-Encoding"},
        gzipped=igzip.compress(body, mtime=0),
        digest=sha256(body).hexdigest(),
        has_form=forms > 0,
    )


def _response(page: Page, request: HttpRequest) -> HttpResponse:
    is_gzipped = ACCEPTS_GZIP.search(request.META.get("HTTP_ACCEPT_ENCODING", ""))
    body, tag = page.gzipped, page.digest
    if page.has_form or page.render_fresh or not is_gzipped:
        body = igzip.decompress(body)
        if page.has_form:
            body = body.replace(TOKEN_FIELD, TOKEN_FIELD + get_token(request).encode())
            tag += request.META["CSRF_COOKIE"]  # A browser's own copy is good only with this.
        if page.render_fresh:
            tag += (part := page.render_fresh(request))
            body = body.replace(FRESH_START.encode(), part.encode(), 1)
        if is_gzipped:
            body = igzip.compress(body, 1)
    headers = page.headers | {"ETag": f'W/"{digest(tag)[:24]}"', "Content-Length": str(len(body))}
    if is_gzipped:
        headers["Content-Encoding"] = "gzip"
    return HttpResponse(body, headers=headers)
