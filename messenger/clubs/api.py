"""The API routes for clubs. A club has its conversation's id, and is posted to by those routes."""

from collections.abc import Callable
from datetime import datetime
from typing import Any, Literal

from django.http import HttpRequest
from ninja import Field, Query, Schema, Status

from accounts.auth import ScopedRouter, TokenRequest, viewer_of
from accounts.models import Member
from accounts.queries import active_member
from core.api import NO_CONTENT, Flag, Page, Window
from messenger.clubs import queries, services
from messenger.clubs.models import Club
from messenger.clubs.queries import ClubAccess, Sort
from messenger.schemas import MessageOut, Number

router = ScopedRouter("messages", tags=["book clubs"])

RECENT_POSTS = 50


class Search(Window):
    q: str = ""
    sort: Sort = Sort.ACTIVE
    book: str = Field("", max_length=64, description="Only the clubs now reading this SKU.")


class ClubIn(Schema):
    name: str = Field(description=f"From 1 to {services.MAX_NAME} characters.")
    description: str = Field("", description=f"Up to {services.MAX_DESCRIPTION:,} characters.")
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
    founded_at: datetime = Field(validation_alias="started_at")

    @staticmethod
    def resolve_book(club: Club) -> str | None:
        return club.listed_book.sku if club.listed_book else None


class MembershipOut(Schema):
    status: Literal["moderator", "member", "invited", "declined", "asked", "banned", "none"]


class ClubMemberOut(MembershipOut):
    username: str
    name: str


@router.get("/clubs", response=Page[ClubOut], auth=router.token_optional)
def list_clubs(request: HttpRequest, search: Query[Search]) -> dict[str, Any]:
    """Your own first."""
    clubs = queries.search_clubs(viewer_of(request), search.q, search.sort, book=search.book)
    return {"items": list(clubs[search.rows])}


# The function's name is the route's published name.
@router.post("/clubs", response={201: ClubOut}, summary="Start a club")
def found_club(request: TokenRequest, body: ClubIn) -> Status[Club]:
    """Safe to repeat: the same club again answers with the first."""
    return Status(201, services.start_club(request.auth, **body.model_dump()))


@router.get("/clubs/{int:pk}", response=ClubOut, auth=router.token_optional)
def get_club(request: HttpRequest, pk: Number) -> Club:
    return queries.get_club(pk)


@router.patch("/clubs/{int:pk}", response=ClubOut)
def edit_club(request: TokenRequest, pk: Number, body: ClubChangeIn) -> Club:
    club = queries.get_club(pk)
    services.edit_club(club, request.auth, **body.model_dump())
    return club


@router.delete("/clubs/{int:pk}", response={204: None})
def close_club(request: TokenRequest, pk: Number) -> Status[None]:
    """For the host. Deletes the club and its posts."""
    services.close_club(queries.get_club(pk), request.auth)
    return NO_CONTENT


@router.get("/clubs/{int:pk}/posts", response=Page[MessageOut], auth=router.token_optional)
def list_recent_posts(request: HttpRequest, pk: Number) -> dict[str, Any]:
    """The latest posts, oldest first. 403 outside a private club."""
    posts = ClubAccess(viewer_of(request), pk).recent_posts(RECENT_POSTS)
    return {"items": [post.as_dict() for post in posts if not post.is_hidden]}


@router.get("/clubs/{int:pk}/membership", response=MembershipOut)
def get_membership(request: TokenRequest, pk: Number) -> dict[str, str]:
    access = ClubAccess(request.auth, pk)
    if access.participant:
        return {"status": access.participant.role}
    return {"status": access.non_member.kind if access.non_member else "none"}


@router.put("/clubs/{int:pk}/membership", response=MembershipOut)
def join_club(request: TokenRequest, pk: Number) -> dict[str, str]:
    """Joins, or asks to join a private club that has not invited you."""
    participant = services.join_club(queries.get_club(pk), request.auth)
    return {"status": participant.role if participant else "asked"}


@router.delete("/clubs/{int:pk}/membership", response={204: None})
def leave_club(request: TokenRequest, pk: Number) -> Status[None]:
    """Leaves, withdraws your request, or declines an invitation."""
    club = queries.get_club(pk)
    services.withdraw_or_decline(club, request.auth)
    services.leave_club(club, request.auth)
    return NO_CONTENT


@router.get("/clubs/{int:pk}/members", response=Page[ClubMemberOut], auth=router.token_optional)
def list_club_members(
    request: HttpRequest,
    pk: Number,
    window: Query[Window],
    status: Literal["asked", "invited", "banned"] | None = None,
) -> dict[str, Any]:
    """403 outside a private club. With `status`, for moderators, lists those people instead."""
    access = ClubAccess(viewer_of(request), pk)
    if status:
        rows = [(row.member, row.kind) for row in access.non_members(status)[window.rows]]
    else:
        rows = [(row.member, row.role) for row in access.members()[window.rows]]
    return {"items": [{"username": m.username, "name": m.name, "status": s} for m, s in rows]}


def _moderator_route(
    method: str, folder: str, name: str, write: Callable[[Club, Member, Member], None], summary: str
) -> None:
    """Adds `/clubs/ID/FOLDER/USERNAME`, by which a moderator does something to one member."""

    def view(request: TokenRequest, pk: Number, username: str) -> Status[None]:
        write(queries.get_club(pk), request.auth, active_member(username))
        return NO_CONTENT

    router.add_api_operation(
        f"/clubs/{{int:pk}}/{folder}/{{username}}",
        [method],
        view,
        response={204: None},
        summary=summary,
        operation_id=f"club_{name}",
        url_name=f"club_{folder}",
    )


_moderator_route("PUT", "members", "accept", services.accept_request, "Accept a request to join")
_moderator_route("DELETE", "members", "remove", services.remove_from_club, "Remove a member")
_moderator_route("PUT", "invitations", "invite", services.invite_to_club, "Invite a member")
_moderator_route(
    "DELETE", "invitations", "turn_away", services.cancel_pending, "End an invitation or a request"
)
_moderator_route("PUT", "moderators", "appoint", services.appoint_moderator, "Appoint a moderator")
_moderator_route(
    "DELETE",
    "moderators",
    "dismiss",
    services.dismiss_moderator,
    "Step down, or dismiss a moderator",
)
_moderator_route("PUT", "bans", "ban", services.ban_from_club, "Ban a member")
_moderator_route("DELETE", "bans", "unban", services.lift_ban, "Lift a ban")
