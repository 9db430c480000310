"""Counts each page that is shown to a person."""

import re
from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

from accounts.auth import signed_in
from accounts.models import Member
from analytics.counters.models import MAX_PATH, MAX_SEARCH
from analytics.counters.page_views import is_disguised_crawler, is_page_view, is_reader, opens_page
from analytics.counters.services import CountResult, count_request, mark_as_machine
from analytics.counters.viewers import guest_viewer, viewer_and_network
from shop.catalogue.models import Book
from shop.catalogue.names import tag_slug

# These answer at one address only, and redirect from any other.
CANONICAL = {"shop:author", "shop:series", "shop:publisher"}
PLACEHOLDER = re.compile(r"\(\?P<(\w+)>[^)]*\)|<(?:\w+:)?(\w+)>")
# A view sets these in `request.META` for the middleware.
COUNTED, MISSED = "bookhall.counted", "bookhall.missed_search"


class CountingMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        response = self.get_response(request)
        count_page(request, response)
        return response


def count_page(request: HttpRequest, response: HttpResponse) -> None:
    if COUNTED in request.META:
        return
    if is_disguised_crawler(request):
        return mark_as_machine(_viewer(request)[0])
    is_page, search = is_page_view(request, response), request.META.get(MISSED, "")
    if is_page or (search and is_reader(request)):
        page = page_name(request) if is_page else ""
        count_request(*_viewer(request), page=page, missed_search=search)


def count_book_page(request: HttpRequest, book: Book) -> CountResult | None:
    """Counts the book and its page, once for a request. None if it is no page view."""
    if COUNTED not in request.META:
        page, is_view = page_name(request, book), opens_page(request)
        result = count_request(*_viewer(request), book=book, page=page) if is_view else None
        request.META[COUNTED] = result
    counted: CountResult | None = request.META[COUNTED]
    return counted


def note_missed_search(request: HttpRequest, text: str) -> None:
    printable = "".join(letter if letter.isprintable() else " " for letter in text.lower())
    request.META[MISSED] = " ".join(printable.split())[:MAX_SEARCH].rstrip()


def page_name(request: HttpRequest, book: Book | None = None) -> str:
    """A catalogue page is counted under its path, and any other under its route, such as
    `/orders/<number>/`. So a visitor cannot create counters by making up addresses.
    """
    match = request.resolver_match
    if match is None:
        return ""
    if book:
        chapter = f"read/{match.kwargs['number']}/" if "number" in match.kwargs else ""
        name = f"/books/{book.sku}/{chapter}"
    elif match.view_name == "shop:tag":
        name = f"/tags/{tag_slug(match.kwargs['slug'])}/"
    elif match.view_name in CANONICAL:
        name = request.path
    else:
        name = "/" + PLACEHOLDER.sub(r"<\1\2>", match.route).strip("^$")
    return name[:MAX_PATH].rstrip()


def _viewer(request: HttpRequest) -> tuple[str, str, str]:
    caller = getattr(request, "auth", None)  # The API sets it from a token.
    member = caller if isinstance(caller, Member) else signed_in(request)
    return *viewer_and_network(request, member), guest_viewer(request) if member else ""
