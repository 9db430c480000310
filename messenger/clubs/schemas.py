"""What the clubs' API takes and answers."""

from datetime import datetime
from typing import Literal

from ninja import Field, Schema

from core.api import Flag, Window
from messenger.clubs.directory import Sort
from messenger.clubs.founding import MAX_DESCRIPTION, MAX_NAME
from messenger.clubs.models import Club


class Search(Window):
    q: str = ""
    sort: Sort = Sort.ACTIVE
    book: str = Field("", max_length=64, description="Only the clubs now reading this SKU.")


class ClubIn(Schema):
    name: str = Field(description=f"From 1 to {MAX_NAME} characters.")
    description: str = Field("", description=f"Up to {MAX_DESCRIPTION:,} characters.")
    is_private: Flag = False
    book: str = Field("", max_length=64, description="The SKU of the book it is reading.")


class ClubChangeIn(Schema):
    name: str | None = None
    description: str | None = None
    is_private: Flag | None = None
    book: str | None = Field(None, max_length=64, description="A SKU, or empty for no book.")


class ClubOut(Schema):
    id: int = Field(validation_alias="pk", description="Also the id of its conversation.")
    name: str
    description: str
    is_private: bool
    book: str | None
    size: int
    founded_at: datetime

    @staticmethod
    def resolve_book(club: Club) -> str | None:
        return club.reading.sku if club.reading else None


class ClubList(Schema):
    items: list[ClubOut]


class MembershipOut(Schema):
    status: Literal["moderator", "member", "invited", "declined", "asked", "banned", "none"]


class ClubMemberOut(MembershipOut):
    username: str
    name: str


class ClubMemberList(Schema):
    items: list[ClubMemberOut]
