"""What a visitor or an API client gets when a request cannot be served."""

import logging
import sys
from collections.abc import Callable
from http import HTTPStatus

from django.conf import settings
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.views import defaults
from redis import RedisError

from accounts.sessions import public_page
from core.errors import Unavailable
from core.files import NO_SPACE, is_disk_full, require_room
from shop.catalogue.views import redirect_former_address

logger = logging.getLogger(__name__)

OUTAGES = (RedisError, OperationalError, InterfaceError, Unavailable)


class ErrorMiddleware:
    """Answers an outage with 503, and gives every error under /api/ a JSON body."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        response = _no_room_for_upload(request) or self.get_response(request)
        is_api_error = response.status_code >= 400 and request.path.startswith("/api/")
        if is_api_error and "json" not in response.get("Content-Type", ""):
            status = HTTPStatus(response.status_code)
            kept = {name: response[name] for name in ("Allow", "Retry-After") if name in response}
            return JsonResponse({"detail": status.phrase}, status=status, headers=kept)
        return response

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        return _response_for(request, error)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    try:
        moved = redirect_former_address(request)
        return moved or public_page(defaults.page_not_found)(request, exception)
    except OUTAGES as error:  # An error page is rendered out of the middleware's reach.
        return _unavailable(error)


def server_error(request: HttpRequest) -> HttpResponse:
    """An outage gets here if a middleware meets it, as in saving the session."""
    return _response_for(request, sys.exception()) or defaults.server_error(request)


def _response_for(request: HttpRequest, error: BaseException | None) -> HttpResponse | None:
    if is_disk_full(error):
        logger.error("The disk is full: %s", error)
        status = HTTPStatus.INSUFFICIENT_STORAGE
        if request.path.startswith("/api/"):
            return JsonResponse({"detail": NO_SPACE}, status=status)
        return HttpResponse(error_page(status), status=status)
    return _unavailable(error) if isinstance(error, OUTAGES) else None


def _no_room_for_upload(request: HttpRequest) -> HttpResponse | None:
    try:
        if request.content_type == "multipart/form-data":
            require_room(settings.HOME.shared, int(request.META.get("CONTENT_LENGTH") or 0))
    except OSError as error:
        return _response_for(request, error)
    return None


def _unavailable(error: Exception) -> HttpResponse:
    logger.warning("A server is unavailable: %r", error)
    return HttpResponse(error_page(503), status=503, headers={"Retry-After": "5"})


def error_page(status: int) -> str:
    # Rendered without the request, whose session and member may be what is unavailable.
    return render_to_string(f"{status:d}.html")


def too_many_requests(request: HttpRequest) -> HttpResponse:
    """allauth's `handler429`. Each of its limits that ends here is counted over a minute."""
    return HttpResponse(render_to_string("429.html"), status=429, headers={"Retry-After": "60"})
