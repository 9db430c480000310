"""Who is making a request: the signed-in member for pages, and the token's for the API."""

from collections.abc import Callable
from functools import wraps
from http import HTTPStatus
from typing import Any

from django.contrib.auth.middleware import get_user
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.utils.functional import SimpleLazyObject
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from ninja import Router
from ninja.errors import AuthenticationError
from ninja.security import HttpBearer

from accounts import api_limits, scopes, tokens
from accounts.models import Member
from core.errors import Forbidden, Refusal
from core.http import refused_with

Json = dict[str, Any]


class MemberRequest(HttpRequest):
    """The request of a view behind `login_required`."""

    user: Member


class TokenRequest(HttpRequest):
    """The request of an API route behind `TokenAuth`."""

    auth: Member


def signed_in(request: HttpRequest) -> Member | None:
    # Templates read many of the user's attributes, which is slow through the lazy proxy.
    if type(request.user) is SimpleLazyObject:  # type: ignore[comparison-overlap]
        request.user = get_user(request)
    return request.user if isinstance(request.user, Member) else None


def json_view(view: Callable[..., Json]) -> Callable[..., HttpResponse]:
    """Requires a session, and answers in JSON, errors included.

    A tab sends its member's id as `X-Member`, so it never acts for someone who has signed in since.
    """

    @never_cache
    @wraps(view)
    def wrapper(request: MemberRequest, **kwargs: object) -> HttpResponse:
        member = str(request.user.pk)
        if not request.user.is_authenticated or request.headers.get("X-Member", member) != member:
            return JsonResponse({"detail": _("You are signed out.")}, status=401)
        try:
            return JsonResponse(view(request, **kwargs))
        except Http404:
            detail = _("This is no longer open to you.")
            return JsonResponse({"detail": detail}, status=HTTPStatus.NOT_FOUND)
        except Refusal as refusal:
            return refused_with(refusal, JsonResponse({"detail": str(refusal)}))

    return wrapper


def viewer_of(request: HttpRequest) -> Member | None:
    """The member of an API route whose token is optional. A session cookie is ignored."""
    member = getattr(request, "auth", None)
    return member if isinstance(member, Member) else None


def require_staff(member: Member, *permissions: str) -> None:
    if member.lacks_two_factor:
        raise Forbidden(_("Staff need two-factor sign-in. Turn it on in Settings."))
    if not (member.is_staff and member.has_perms(permissions)):
        raise Forbidden(_("This is for staff who have the permission."))
    scopes.require_scope(member.token_scopes, scopes.STAFF)


class TokenAuth(HttpBearer):
    def __init__(self, area: str) -> None:
        super().__init__()
        self.area = area

    def __call__(self, request: HttpRequest) -> Member | None:
        member: Member | None = super().__call__(request)
        if member is None:  # No token was sent.
            api_limits.count_guest_call(request)
        return member

    def authenticate(self, request: HttpRequest, token: str) -> Member:
        member = tokens.member_for_token(token.strip())
        if member is None:
            api_limits.count_bad_token(request)
            raise AuthenticationError
        api_limits.count_member_call(request, member)
        scopes.require_scope(member.token_scopes, scopes.scope_for(self.area, request.method))
        return member


def as_guest(request: HttpRequest) -> str:
    return "guest"


class ScopedRouter(Router):
    """Its routes need a token that may read, or write, in `area`: one of `scopes.AREAS`."""

    def __init__(self, area: str, *, tags: list[str], is_public: bool = False) -> None:
        self.token_required = TokenAuth(area)
        # For a route that needs no token. One that is sent must still be good, and is counted.
        self.token_optional = [self.token_required, as_guest]
        super().__init__(tags=tags, auth=self.token_optional if is_public else self.token_required)
