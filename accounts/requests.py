"""Who is asking, for pages and for the API."""

from django.contrib.auth.middleware import get_user
from django.http import HttpRequest
from django.utils.functional import SimpleLazyObject
from django.utils.translation import gettext as _
from ninja import Router
from ninja.errors import AuthenticationError
from ninja.security import HttpBearer

from accounts import api_limits, scopes, tokens
from accounts.models import Member
from core.errors import Forbidden


class MemberRequest(HttpRequest):
    """The request of a view behind `login_required`."""

    user: Member


class TokenRequest(HttpRequest):
    """The request of an API route behind `TokenAuth`."""

    auth: Member


def signed_in(request: HttpRequest) -> Member | None:
    # Templates ask much of the user, and the lazy stand-in is slow to pass each question on.
    if type(request.user) is SimpleLazyObject:  # type: ignore[comparison-overlap]
        request.user = get_user(request)
    return request.user if isinstance(request.user, Member) else None


def viewer_of(request: HttpRequest) -> Member | None:
    """Of a route whose token is optional: by the token alone, whatever cookie comes with it."""
    holder = getattr(request, "auth", None)
    return holder if isinstance(holder, Member) else None


def require_staff(member: Member, *permissions: str) -> None:
    if member.lacks_two_factor:
        raise Forbidden(_("Staff need two-factor sign-in. Turn it on in Settings."))
    if not (member.is_staff and member.has_perms(permissions)):
        raise Forbidden(_("This is for staff who have the permission."))
    scopes.require(member.token_scopes, scopes.STAFF)


class TokenAuth(HttpBearer):
    def __init__(self, area: str) -> None:
        super().__init__()
        self.area = area

    def __call__(self, request: HttpRequest) -> Member | None:
        member: Member | None = super().__call__(request)
        if member is None:  # No token was sent.
            api_limits.count_guest(request)
        return member

    def authenticate(self, request: HttpRequest, token: str) -> Member:
        member = tokens.holder(token.strip())
        if member is None:
            api_limits.count_bad_token(request)
            raise AuthenticationError
        api_limits.count_member(request, member)
        scopes.require(member.token_scopes, scopes.needed(self.area, request.method))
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
