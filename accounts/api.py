from datetime import date
from typing import Any

from django.conf import settings
from ninja import Field, Schema

from accounts import api_usage, members
from accounts.models import Member
from accounts.requests import ScopedRouter, TokenRequest
from core.api import Flag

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
    members.change_profile(request.auth, body.dict(exclude_unset=True))
    return request.auth


@router.get("/me/usage", response=UsageOut)
def get_usage(request: TokenRequest) -> dict[str, Any]:
    """The calls made with all your tokens on each of the last 30 days, today first."""
    rate, days = settings.API_RATE, api_usage.by_day(request.auth)
    return {"limit": rate.calls, "window": rate.seconds, "items": [day._asdict() for day in days]}
