"""Hands each request to the log's sender. It never waits, and never fails a page."""

import logging
import time
from collections.abc import Callable
from http import HTTPStatus

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase

from analytics.counters.viewers import is_prefetch
from analytics.logs import privacy, visitors
from analytics.logs.sender import MAX_AGENT, MAX_REFERRER, Hit, sender

logger = logging.getLogger(__name__)

# A key of `request.META`. No header can forge it, since headers' keys begin with HTTP_.
OUTCOME = "bookhall.outcome"

# Requests under these paths are never page views.
BACKGROUND_PATHS = ("/static/", "/media/", "/api/", "/admin/", "/analytics/", "/healthz", "/events")


class AccessLogMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        response = self.get_response(request)
        try:
            sender.add(_hit(request, response))
        except Exception:
            logger.exception("A request could not be logged.")
            sender.count_lost(1)
        return response


def _hit(request: HttpRequest, response: HttpResponseBase) -> Hit:
    meta = request.META
    outcome = meta.get(OUTCOME, "")
    return Hit(
        time=time.time(),
        address=meta.get("REMOTE_ADDR", ""),
        device=visitors.device_of(request),
        member=visitors.member_visitor(request),
        method=str(request.method)[:20],
        path=_path(request, response.status_code),
        query=meta.get("QUERY_STRING", "")[: privacy.MAX_QUERY],
        outcome=outcome,
        protocol=meta.get("SERVER_PROTOCOL", "HTTP/1.1"),
        status=response.status_code,
        size=response.get("Content-Length", "0"),
        referrer=meta.get("HTTP_REFERER", "")[:MAX_REFERRER],
        agent=meta.get("HTTP_USER_AGENT", "")[:MAX_AGENT],
        is_background=not (outcome or is_page_view(request, response)),
    )


def _path(request: HttpRequest, status: int) -> str:
    if request.resolver_match and status != HTTPStatus.NOT_FOUND:
        return privacy.routed_path(request.path, request.resolver_match)
    if status in (HTTPStatus.OK, HTTPStatus.NOT_MODIFIED) and request.path.startswith(
        settings.STATIC_URL
    ):
        return privacy.quoted(request.path)
    return privacy.unknown_path(request.path)


def is_page_view(request: HttpRequest, response: HttpResponseBase) -> bool:
    """Whether a reader opened a page, rather than the browser fetching something by itself."""
    meta = request.META
    if request.method != "GET" or request.path.startswith(BACKGROUND_PATHS):
        return False
    if is_prefetch(request) or _is_step_back(request):
        return False
    if "HTTP_HX_REQUEST" in meta:
        return str(response.get("HX-Push-Url", meta.get("HTTP_HX_BOOSTED", "false"))) != "false"
    if meta.get("HTTP_SEC_FETCH_DEST", "document") != "document":
        return False
    if response.status_code == HTTPStatus.NOT_MODIFIED:
        return "text/html" in meta.get("HTTP_ACCEPT", "")
    if response.status_code != HTTPStatus.OK:
        return True
    if "Content-Encoding" in response:  # From the page cache, which keeps no fragments.
        return response["Content-Type"].startswith("text/html")
    return (
        isinstance(response, HttpResponse) and b"<!doctype html" in response.content[:200].lower()
    )


def _is_step_back(request: HttpRequest) -> bool:
    """Back usually leaves no line and is inferred later, so a line that it does leave is ignored.

    htmx answers Back with a reload by script, which names the page as its own referrer.
    """
    meta = request.META
    if "HTTP_HX_HISTORY_RESTORE_REQUEST" in meta:
        return True
    if meta.get("HTTP_CACHE_CONTROL") != "max-age=0":
        return False
    return bool(
        meta.get("HTTP_REFERER", "").endswith(f"{meta.get('HTTP_HOST')}{request.get_full_path()}")
    )
