"""Members post and read through `/conversations/ID`, since a club has its conversation's id."""

from typing import Any, Literal

from django.http import HttpRequest
from ninja import Query, Status

from accounts.auth import ScopedRouter, TokenRequest, viewer_of
from accounts.queries import active_member
from core.api import NO_CONTENT, Window
from messenger.api import MessageList, Number
from messenger.clubs import directory, founding, joining, leaving, moderating, schemas
from messenger.clubs.models import Club
from messenger.clubs.viewing import Sight
from messenger.inbox.items import described

router = ScopedRouter("messages", tags=["book clubs"])

RECENT_POSTS = 50
NOTHING = {204: None}


@router.get("/clubs", response=schemas.ClubList, auth=router.token_optional)
def list_clubs(request: HttpRequest, search: Query[schemas.Search]) -> dict[str, Any]:
    """Your own first."""
    clubs = directory.find(viewer_of(request), search.q, search.sort, book=search.book)
    return {"items": list(clubs[search.rows])}


@router.post("/clubs", response={201: schemas.ClubOut})
def found_club(request: TokenRequest, body: schemas.ClubIn) -> Status[Club]:
    """Safe to repeat: the same club again answers with the first."""
    return Status(201, founding.found(request.auth, **body.model_dump()))


@router.get("/clubs/{int:pk}", response=schemas.ClubOut, auth=router.token_optional)
def get_club(request: HttpRequest, pk: Number) -> Club:
    return directory.get(pk)


@router.patch("/clubs/{int:pk}", response=schemas.ClubOut)
def edit_club(request: TokenRequest, pk: Number, body: schemas.ClubChangeIn) -> Club:
    club = directory.get(pk)
    founding.edit(club, request.auth, **body.model_dump())
    return club


@router.delete("/clubs/{int:pk}", response=NOTHING)
def close_club(request: TokenRequest, pk: Number) -> Status[None]:
    """For the host. Deletes the club and its posts."""
    leaving.close(directory.get(pk), request.auth)
    return NO_CONTENT


@router.get("/clubs/{int:pk}/posts", response=MessageList, auth=router.token_optional)
def list_recent_posts(request: HttpRequest, pk: Number) -> dict[str, Any]:
    """The latest posts, oldest first. 403 outside a private club."""
    posts = Sight(viewer_of(request), pk).recent_posts(RECENT_POSTS)
    return {"items": [described(post) for post in posts if not post.is_hidden]}


@router.get("/clubs/{int:pk}/membership", response=schemas.MembershipOut)
def get_membership(request: TokenRequest, pk: Number) -> dict[str, str]:
    sight = Sight(request.auth, pk)
    if sight.seat:
        return {"status": sight.seat.role}
    return {"status": sight.standing.kind if sight.standing else "none"}


@router.put("/clubs/{int:pk}/membership", response=schemas.MembershipOut)
def join_club(request: TokenRequest, pk: Number) -> dict[str, str]:
    """Joins, or asks to join a private club that has not invited you."""
    seat = joining.join(directory.get(pk), request.auth)
    return {"status": seat.role if seat else "asked"}


@router.delete("/clubs/{int:pk}/membership", response=NOTHING)
def leave_club(request: TokenRequest, pk: Number) -> Status[None]:
    """Leaves, takes back your request, or declines an invitation."""
    club = directory.get(pk)
    joining.withdraw(club, request.auth)
    leaving.leave(club, request.auth)
    return NO_CONTENT


@router.get("/clubs/{int:pk}/members", response=schemas.ClubMemberList, auth=router.token_optional)
def list_club_members(
    request: HttpRequest,
    pk: Number,
    window: Query[Window],
    status: Literal["asked", "invited", "banned"] | None = None,
) -> dict[str, Any]:
    """403 outside a private club. With `status`, for moderators, lists those people instead."""
    sight = Sight(viewer_of(request), pk)
    if status:
        rows = [(row.member, row.kind) for row in sight.outsiders(status)[window.rows]]
    else:
        rows = [(seat.member, seat.role) for seat in sight.members()[window.rows]]
    return {"items": [{"username": m.username, "name": m.name, "status": s} for m, s in rows]}


def _moderators_route(method: str, folder: str, write: Any, summary: str) -> None:
    def view(request: TokenRequest, pk: Number, username: str) -> Status[None]:
        write(directory.get(pk), request.auth, active_member(username))
        return NO_CONTENT

    router.add_api_operation(
        f"/clubs/{{int:pk}}/{folder}/{{username}}",
        [method],
        view,
        response=NOTHING,
        summary=summary,
        operation_id=f"club_{write.__name__}",
        url_name=f"club_{folder}",
    )


_moderators_route("PUT", "members", joining.accept, "Accept a request to join")
_moderators_route("DELETE", "members", moderating.remove, "Remove a member")
_moderators_route("PUT", "invitations", joining.invite, "Invite a member")
_moderators_route("DELETE", "invitations", joining.turn_away, "End an invitation or a request")
_moderators_route("PUT", "moderators", moderating.appoint, "Appoint a moderator")
_moderators_route("DELETE", "moderators", moderating.dismiss, "Step down, or dismiss a moderator")
_moderators_route("PUT", "bans", moderating.ban, "Ban a member")
_moderators_route("DELETE", "bans", moderating.unban, "Lift a ban")
