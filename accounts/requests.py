"""Who is asking, for pages and for the API."""

from django.conf import settings
from django.http import HttpRequest
from ninja.errors import AuthenticationError
from ninja.security import HttpBearer

from accounts import tokens
from accounts.models import Member
from core.ratelimit import count_call


class MemberRequest(HttpRequest):
    """The request of a view behind `login_required`."""

    user: Member


class TokenRequest(HttpRequest):
    """The request of an API route behind `TokenAuth`."""

    auth: Member


def signed_in(request: HttpRequest) -> Member | None:
    return request.user if isinstance(request.user, Member) else None


class TokenAuth(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Member:
        member = tokens.holder(token.strip())
        if member is None:
            raise AuthenticationError
        count_call(f"api:{member.pk}", settings.API_RATE)
        return member


# For routes that need no token. One that is sent must still be good, and is counted.
TOKEN_OPTIONAL = [TokenAuth(), lambda request: "guest"]
