"""The API for a member's own profile, usage, sessions and tokens.

No route makes a token, so a token cannot give itself more scopes or a longer life.
"""

from datetime import date, datetime
from typing import Any

from django.conf import settings
from django.utils.translation import gettext as _
from ninja import Field, Query, Schema, Status

from accounts import api_limits, services, sessions, tokens
from accounts.auth import ScopedRouter, TokenRequest
from accounts.models import ApiToken, Member
from core.api import NO_CONTENT, Flag, Page, Window
from core.errors import Conflict

router = ScopedRouter("account", tags=["account"])


class MemberOut(Schema):
    username: str
    name: str
    bio: str
    is_private: bool


class ProfileIn(Schema):
    """What is left out stays as it is."""

    name: str = Field("", max_length=80)
    bio: str = Field("", max_length=500)
    is_private: Flag = False


class DayOut(Schema):
    day: date
    calls: int = Field(description="The refused ones too.")
    refused: int


class UsageOut(Schema):
    limit: int
    window: int = Field(description="The seconds for which `limit` holds.")
    items: list[DayOut]


@router.get("/me", response=MemberOut)
def me(request: TokenRequest) -> Member:
    """The member this token belongs to."""
    return request.auth


@router.patch("/me", response=MemberOut)
def change_profile(request: TokenRequest, body: ProfileIn) -> Member:
    services.change_profile(request.auth, body.dict(exclude_unset=True))
    return request.auth


@router.get("/me/usage", response=UsageOut)
def get_usage(request: TokenRequest) -> dict[str, Any]:
    """The calls made with all your tokens on each of the last 30 days, today first."""
    rate, days = settings.API_RATE, api_limits.usage_by_day(request.auth)
    return {"limit": rate.calls, "window": rate.seconds, "items": [day._asdict() for day in days]}


class SessionOut(Schema):
    id: str
    browser: str
    used_at: datetime
    expires_at: datetime


class TokenOut(Schema):
    id: int
    name: str
    hint: str = Field(description="How its secret begins.")
    scopes: list[str]
    created_at: datetime
    used_at: datetime | None = Field(description="To within ten minutes.")
    expires_at: datetime | None
    is_current: bool = Field(description="It made this call.")

    @staticmethod
    def resolve_scopes(token: ApiToken) -> list[str]:
        return token.scopes.split()

    @staticmethod
    def resolve_is_current(token: ApiToken, context: dict[str, TokenRequest]) -> bool:
        return token.pk == context["request"].auth.token_id


@router.get("/me/sessions", response=Page[SessionOut])
def list_sessions(request: TokenRequest, window: Query[Window]) -> dict[str, Any]:
    """The browsers in which you are signed in, the latest used first."""
    return {"items": sessions.sessions_of(request.auth)[window.rows]}


@router.delete("/me/sessions", response={204: None})
def end_all_sessions(request: TokenRequest) -> Status[None]:
    sessions.end_all_sessions(request.auth)
    return NO_CONTENT


@router.delete("/me/sessions/{id}", response={204: None})
def end_session(request: TokenRequest, id: str) -> Status[None]:
    sessions.end_session(request.auth, id)
    return NO_CONTENT


@router.get("/me/tokens", response=Page[TokenOut])
def list_tokens(request: TokenRequest, window: Query[Window]) -> dict[str, Any]:
    """Those that have not expired, newest first."""
    return {"items": list(tokens.tokens_of(request.auth)[window.rows])}


@router.delete("/me/tokens", response={204: None})
def revoke_other_tokens(request: TokenRequest) -> Status[None]:
    """All but the one that makes this call."""
    tokens.revoke_all_tokens(request.auth, but=request.auth.token_id)
    return NO_CONTENT


@router.delete("/me/tokens/{int:pk}", response={204: None})
def revoke_token(request: TokenRequest, pk: int) -> Status[None]:
    """Any but the one that makes this call, so that a program cannot lock itself out."""
    if pk == request.auth.token_id:
        raise Conflict(_("Revoke this token in Settings, or with another token."))
    tokens.revoke_token(request.auth, pk)
    return NO_CONTENT
