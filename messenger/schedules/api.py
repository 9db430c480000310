"""The API of a club's schedule and its members' progress."""

from datetime import date
from typing import Any

from ninja import Field, Schema, Status

from accounts.auth import ScopedRouter, TokenRequest
from core.api import NO_CONTENT, Flag, Integer, IsoDate
from messenger.clubs.queries import ClubAccess, get_club
from messenger.schedules import queries, services
from messenger.schemas import Number

router = ScopedRouter("messages", tags=["comments"])


class MilestoneOut(Schema):
    chapter: int = Field(alias="chapter.number")
    due_on: date


class ProgressOut(Schema):
    username: str = Field(alias="member.username")
    chapter: int | None = Field(None, alias="chapter.number")
    chapters_finished: int


class ClubReadingOut(Schema):
    schedule: list[MilestoneOut]
    progress: list[ProgressOut]


class MilestoneIn(Schema):
    book: str = Field(description="The SKU of the club’s book.")
    chapter: Integer
    due_on: IsoDate | None = Field(description="Null takes the chapter off the schedule.")


class SharingIn(Schema):
    book: str = Field(description="The SKU of the club’s book.")
    is_shared: Flag


@router.get("/clubs/{int:pk}/reading", response=ClubReadingOut)
def get_club_reading(request: TokenRequest, pk: Number) -> dict[str, Any]:
    """For the club's members."""
    access = ClubAccess(request.auth, pk)
    return {
        "progress": queries.shared_progress(access),
        "schedule": list(queries.schedule_of(access.club)),
    }


@router.put("/clubs/{int:pk}/schedule", response={204: None})
def put_milestone(request: TokenRequest, pk: Number, body: MilestoneIn) -> Status[None]:
    services.set_milestone(get_club(pk), request.auth, body.book, body.chapter, body.due_on)
    return NO_CONTENT


@router.put("/clubs/{int:pk}/progress", response={204: None})
def put_sharing(request: TokenRequest, pk: Number, body: SharingIn) -> Status[None]:
    services.share_progress(get_club(pk), request.auth, body.book, is_shared=body.is_shared)
    return NO_CONTENT
