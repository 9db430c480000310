"""How a view lets `project.pages.cache` keep its page for guests."""

from collections.abc import Callable
from functools import wraps
from typing import Any, NamedTuple, TypeVar

from django.conf import settings
from django.contrib.messages.storage.cookie import CookieStorage
from django.http import HttpRequest
from django.utils import timezone

from core.cache.versions import version_of

View = TypeVar("View", bound=Callable[..., Any])

WATCHED = "bookhall.watched"  # In `request.META`, if the page may be kept.
# With either of these, a page may show a cart, a member or a notice.
PERSONAL_COOKIES = {settings.SESSION_COOKIE_NAME, CookieStorage.cookie_name}


class Watched(NamedTuple):
    read: Callable[[HttpRequest], object]
    value: object


def is_impersonal(request: HttpRequest) -> bool:
    return request.method == "GET" and PERSONAL_COOKIES.isdisjoint(request.COOKIES)


def cached_for_guests(*topics: str) -> Callable[[View], View]:
    """The page must depend only on its address, on these topics and on what the view watches."""

    def decorate(view: View) -> Any:
        @wraps(view)
        def page(request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
            version_of(*topics)
            if is_impersonal(request):
                request.META[WATCHED] = []
            return view(request, *args, **kwargs)

        return page

    return decorate


def watch(request: HttpRequest, read: Callable[[HttpRequest], object]) -> None:
    """For what no table tells. A kept page is served only while `read` gives the same again.

    Call it before reading what it covers. `read` is kept too, so it must hold nothing personal.
    """
    if WATCHED in request.META:
        request.META[WATCHED].append(Watched(read, read(request)))


def do_not_cache(request: HttpRequest) -> None:
    request.META.pop(WATCHED, None)


def this_minute(_request: HttpRequest) -> int:
    """To be watched by a page that may lag by a minute."""
    return int(timezone.now().timestamp() // 60)
