"""How a view lets `project.pages.cache` keep its page for guests."""

from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, NamedTuple, TypeVar

from django.conf import settings
from django.contrib.messages.storage.cookie import CookieStorage
from django.http import HttpRequest
from django.utils import timezone
from django.utils.safestring import SafeString

from core.cache.memory import cached
from core.cache.versions import version_of, versions_so_far
from core.text import digest

View = TypeVar("View", bound=Callable[..., Any])

WATCHED = "bookhall.watched"  # In `request.META`, if the page may be kept.
FRESH = "bookhall.fresh"
TOKEN_FIELD = '<input type="hidden" name="csrfmiddlewaretoken" value="'
FILLED_TOKEN_FIELD = TOKEN_FIELD + r"\w+"
FRESH_START, FRESH_END = "<!--fresh-->", "<!--/fresh-->"
# With either of these, a page may show a cart, a member or a notice.
PERSONAL_COOKIES = {settings.SESSION_COOKIE_NAME, CookieStorage.cookie_name}


class Watched(NamedTuple):
    read: Callable[[HttpRequest], object]
    value: object


def is_impersonal(request: HttpRequest) -> bool:
    return request.method == "GET" and PERSONAL_COOKIES.isdisjoint(request.COOKIES)


def cached_for_guests(*topics: str) -> Callable[[View], View]:
    """The page may depend on its address, and on these topics or others that the view asks for.

    Anything else must be watched.
    """

    def decorate(view: View) -> Any:
        @wraps(view)
        def page(request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
            if topics:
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
    if is_kept_whole(request):
        request.META[WATCHED].append(Watched(read, read(request)))


def fresh_part(request: HttpRequest, render: Callable[[HttpRequest], str]) -> SafeString:
    """The one part of a page that is rendered for each request, even if the rest is cached."""
    request.META[FRESH] = render
    return SafeString(f"{FRESH_START}{render(request)}{FRESH_END}")


def is_kept_whole(request: HttpRequest) -> bool:
    return WATCHED in request.META


def fragment_version(request: HttpRequest) -> str | None:
    """For a public part of a page: all that its view has asked for. None if the whole is kept."""
    versions = versions_so_far()
    return str(versions) if versions and not is_kept_whole(request) else None


def cached_fragment(request: HttpRequest, key: Hashable, render: Callable[[], str]) -> str:
    """A part of a page that is the same for all who give this key at this address.

    The query string counts too, because a form's `next` repeats it, and it may be personal.
    """
    address = request.scheme, request.get_host(), digest(request.get_full_path())
    return cached((address, key), fragment_version(request), render)


def do_not_cache(request: HttpRequest) -> None:
    request.META.pop(WATCHED, None)


def this_minute(_request: HttpRequest) -> int:
    """To be watched by a page that may lag by a minute."""
    return int(timezone.now().timestamp() // 60)
