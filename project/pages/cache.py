"""Serves guests the pages that this process has rendered before, while they are current."""

import re
from collections.abc import Callable
from typing import NamedTuple

from django.contrib.auth.models import AnonymousUser
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.middleware.csrf import get_token
from django.urls import ResolverMatch
from django.utils.cache import get_conditional_response
from isal import igzip

from analytics.counters.middleware import count_page
from core.cache.memory import MEGABYTE, Memory
from core.cache.pages import WATCHED, Watched, is_impersonal
from core.cache.versions import are_current, versions_so_far
from core.text import digest

TOKEN_FIELD = b'<input type="hidden" name="csrfmiddlewaretoken" value="'
FILLED_TOKEN_FIELD = re.compile(re.escape(TOKEN_FIELD) + rb"\w+")
ACCEPTS_GZIP = re.compile(r"\bgzip\b(?!\s*;\s*q=0(?:\.0*)?(?![.\d]))")
BYTES_BESIDE_BODY = 3000


class Page(NamedTuple):
    versions: dict[str, str]
    watched: list[Watched]
    route: ResolverMatch | None
    headers: dict[str, str]
    gzipped: bytes  # Without its CSRF token.
    digest: str
    has_form: bool


_pages: Memory[Page] = Memory(32 * MEGABYTE)


class PageCacheMiddleware:
    """The middleware above it runs for a cached page too, so that is logged and has a token."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        if not is_impersonal(request):
            return self.get_response(request)
        meta = request.META
        key = request.scheme, request.get_host(), request.path, meta.get("QUERY_STRING", "")
        if (page := _pages.get(key)) and _is_current(page, request):
            response = _response(page, request)
            count_page(request, response)
        else:
            response = self.get_response(request)
            if (page := _page_of(request, response)) is None:
                return response
            _pages.put(key, page, len(page.gzipped) + 4 * len(str(key)) + BYTES_BESIDE_BODY)
            response = _response(page, request)
        if "HTTP_IF_NONE_MATCH" not in meta:
            return response
        return get_conditional_response(request, response["ETag"], None, response) or response


def _is_current(page: Page, request: HttpRequest) -> bool:
    if not are_current(page.versions):
        return False
    request.user, request.resolver_match = AnonymousUser(), page.route  # For counting and the log.
    return all(read(request) == value for read, value in page.watched)


def _page_of(request: HttpRequest, response: HttpResponse) -> Page | None:
    versions, watched = versions_so_far(), request.META.get(WATCHED)
    if not versions or watched is None or response.status_code != 200 or response.cookies:
        return None
    body, forms = FILLED_TOKEN_FIELD.subn(TOKEN_FIELD, response.content)
    # A browser asks again each time, and a proxy keeps nothing that may hold a token.
    headers = {"Cache-Control": "private, no-cache", **response.headers}
    headers["Vary"] = "Cookie, Accept-Encoding"
    gzipped, route = igzip.compress(body, mtime=0), request.resolver_match
    return Page(versions, watched, route, headers, gzipped, digest(body.decode()), forms > 0)


def _response(page: Page, request: HttpRequest) -> HttpResponse:
    body, tag = page.gzipped, page.digest[:24]
    is_gzipped = ACCEPTS_GZIP.search(request.META.get("HTTP_ACCEPT_ENCODING", ""))
    if page.has_form or not is_gzipped:
        body = igzip.decompress(body)
    if page.has_form:
        body = body.replace(TOKEN_FIELD, TOKEN_FIELD + get_token(request).encode())
        body = igzip.compress(body, 1) if is_gzipped else body
        # The token in a browser's own copy is good only for the cookie that it was made for.
        tag = digest(tag + request.META["CSRF_COOKIE"])[:24]
    headers = page.headers | {"ETag": f'W/"{tag}"', "Content-Length": str(len(body))}
    if is_gzipped:
        headers["Content-Encoding"] = "gzip"
    return HttpResponse(body, headers=headers)
