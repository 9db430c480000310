"""Hands each request to the log's sender. It never waits, and never fails a page."""

import logging
import time
from collections.abc import Callable
from http import HTTPStatus

from django.conf import settings
from django.http import HttpRequest, HttpResponseBase

from analytics.counters.page_views import is_disguised_crawler, is_page_view
from analytics.logs import privacy, visitors
from analytics.logs.sender import MAX_AGENT, MAX_REFERRER, Hit, sender

logger = logging.getLogger(__name__)

# A key of `request.META`. No header can forge it, since headers' keys begin with HTTP_.
OUTCOME = "bookhall.outcome"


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
        is_background=not (
            outcome or is_page_view(request, response) or is_disguised_crawler(request)
        ),
    )


def _path(request: HttpRequest, status: int) -> str:
    if request.resolver_match and status != HTTPStatus.NOT_FOUND:
        return privacy.routed_path(request.path, request.resolver_match)
    if status in (HTTPStatus.OK, HTTPStatus.NOT_MODIFIED) and request.path.startswith(
        settings.STATIC_URL
    ):
        return privacy.quoted(request.path)
    return privacy.unknown_path(request.path)
