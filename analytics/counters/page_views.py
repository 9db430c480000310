"""What a page view is, and who is a reader. The counters, the ranking and the log all go by it."""

import re
from http import HTTPStatus

from django.http import HttpRequest, HttpResponse, HttpResponseBase

from analytics.sessionizer.agents import PREFETCH, is_machine

# Requests under these paths are never page views.
BACKGROUND_PATHS = ("/static/", "/media/", "/api/", "/admin/", "/analytics/", "/healthz", "/events")
PURPOSE_HEADERS = ("HTTP_SEC_PURPOSE", "HTTP_PURPOSE", "HTTP_X_PURPOSE", "HTTP_X_MOZ")
CHAPTER = r"^/books/[^/]+/read/[0-9]+/$"


def is_reader(request: HttpRequest) -> bool:
    """A person, asking for something now."""
    meta = request.META
    is_prefetch = any(re.search(PREFETCH, meta[name]) for name in PURPOSE_HEADERS if name in meta)
    is_browser = not is_machine(meta.get("HTTP_USER_AGENT", ""))
    return request.method == "GET" and is_browser and not is_prefetch


def opens_page(request: HttpRequest) -> bool:
    """Whether a reader is going to a page, as far as the request alone can tell."""
    meta = request.META
    if request.path.startswith(BACKGROUND_PATHS) or not is_reader(request):
        return False
    # After a form, or after Back in htmx, the page that is open asks for itself again. A reload
    # keeps the page's first referrer.
    is_again = (referrer := meta.get("HTTP_REFERER")) and referrer.endswith(
        f"//{meta.get('HTTP_HOST')}{request.get_full_path()}"
    )
    if is_again or "HTTP_HX_HISTORY_RESTORE_REQUEST" in meta:
        return False
    return "HTTP_HX_REQUEST" in meta or meta.get("HTTP_SEC_FETCH_DEST", "document") == "document"


def is_page_view(request: HttpRequest, response: HttpResponseBase) -> bool:
    """A paid chapter's offer is one too, though its status is 403."""
    meta, status = request.META, response.status_code
    is_offer = status == HTTPStatus.FORBIDDEN and re.match(CHAPTER, request.path)
    if not (
        (status in (HTTPStatus.OK, HTTPStatus.NOT_MODIFIED) or is_offer) and opens_page(request)
    ):
        return False
    if "HTTP_HX_REQUEST" in meta:
        return str(response.get("HX-Push-Url", meta.get("HTTP_HX_BOOSTED", "false"))) != "false"
    if status == HTTPStatus.NOT_MODIFIED:
        return "text/html" in meta.get("HTTP_ACCEPT", "")
    if "Content-Encoding" in response:  # From the page cache, which keeps no fragments.
        return response["Content-Type"].startswith("text/html")
    return (
        isinstance(response, HttpResponse) and b"<!doctype html" in response.content[:200].lower()
    )


def is_disguised_crawler(request: HttpRequest) -> bool:
    """Browsers do not ask for robots.txt."""
    return request.path == "/robots.txt" and is_reader(request)
