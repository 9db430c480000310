"""No route makes a token, so a token cannot give itself more scopes or a longer life."""

from datetime import datetime
from typing import Any

from django.utils.translation import gettext as _
from ninja import Field, Query, Schema, Status

from accounts import tokens
from accounts.devices import signing_out
from accounts.models import ApiToken
from accounts.requests import ScopedRouter, TokenRequest
from core.api import NO_CONTENT, Window
from core.errors import Conflict

router = ScopedRouter("account", tags=["account"])


class SessionOut(Schema):
    id: str
    browser: str
    used_at: datetime
    expires_at: datetime


class SessionList(Schema):
    items: list[SessionOut]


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


class TokenList(Schema):
    items: list[TokenOut]


@router.get("/me/sessions", response=SessionList)
def list_sessions(request: TokenRequest, window: Query[Window]) -> dict[str, Any]:
    """The browsers in which you are signed in, the latest used first."""
    return {"items": signing_out.sessions_of(request.auth)[window.rows]}


@router.delete("/me/sessions", response={204: None})
def end_all_sessions(request: TokenRequest) -> Status[None]:
    signing_out.end_all_sessions(request.auth)
    return NO_CONTENT


@router.delete("/me/sessions/{id}", response={204: None})
def end_session(request: TokenRequest, id: str) -> Status[None]:
    signing_out.end_session(request.auth, id)
    return NO_CONTENT


@router.get("/me/tokens", response=TokenList)
def list_tokens(request: TokenRequest, window: Query[Window]) -> dict[str, Any]:
    """Those that have not expired, newest first."""
    return {"items": list(tokens.of(request.auth)[window.rows])}


@router.delete("/me/tokens", response={204: None})
def revoke_other_tokens(request: TokenRequest) -> Status[None]:
    """All but the one that makes this call."""
    tokens.revoke_all(request.auth, but=request.auth.token_id)
    return NO_CONTENT


@router.delete("/me/tokens/{int:pk}", response={204: None})
def revoke_token(request: TokenRequest, pk: int) -> Status[None]:
    """Any but the one that makes this call, so that a program cannot lock itself out."""
    if pk == request.auth.token_id:
        raise Conflict(_("Revoke this token in Settings, or with another token."))
    tokens.revoke(request.auth, pk)
    return NO_CONTENT
