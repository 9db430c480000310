"""The API for profiles, follows and blocks."""

from typing import Any

from django.http import HttpRequest
from ninja import Query, Schema, Status

from accounts.api import MemberOut
from accounts.auth import ScopedRouter, TokenRequest, viewer_of
from accounts.models import Member
from accounts.queries import active_member
from core.api import NO_CONTENT, Page, Window
from social.graph import queries, services

router = ScopedRouter("social", tags=["people"])


class PersonOut(Schema):
    username: str
    name: str


class Asked(Schema):
    status: str = "requested"


class EdgeOut(PersonOut):
    weight: float


def _closest(request: TokenRequest, relation: str, window: Window) -> dict[str, Any]:
    found = queries.closest_members(request.auth, relation, window.limit, window.offset)
    return {"items": [{"username": p.username, "name": p.name, "weight": w} for p, w in found]}


@router.get("/people/{username}", response=MemberOut, auth=router.token_optional)
def get_profile(request: HttpRequest, username: str) -> Member:
    viewer = viewer_of(request)
    member = queries.visible_member(viewer, username)
    member.bio = queries.bio_for(viewer, member)
    return member


@router.get("/following", response=Page[EdgeOut])
def list_following(request: TokenRequest, window: Query[Window]) -> dict[str, Any]:
    """Strongest first."""
    return _closest(request, "following", window)


@router.get("/followers", response=Page[EdgeOut])
def list_followers(request: TokenRequest, window: Query[Window]) -> dict[str, Any]:
    return _closest(request, "followers", window)


@router.get("/friends", response=Page[EdgeOut])
def list_friends(request: TokenRequest, window: Query[Window]) -> dict[str, Any]:
    """Members whom you follow and who follow you."""
    return _closest(request, "friends", window)


@router.put("/following/{username}", response={202: Asked, 204: None})
def follow(request: TokenRequest, username: str) -> Status[Asked | None]:
    """202 while a private member has yet to approve."""
    member = active_member(username)
    services.follow_member(request.auth, member)
    if queries.can_see_follows(request.auth, member):
        return Status(204, None)
    return Status(202, Asked())


@router.delete("/following/{username}", response={204: None})
def unfollow(request: TokenRequest, username: str) -> Status[None]:
    """Also withdraws a request."""
    services.unfollow_member(request.auth, active_member(username))
    return NO_CONTENT


@router.delete("/followers/{username}", response={204: None})
def remove_follower(request: TokenRequest, username: str) -> Status[None]:
    services.remove_follower(request.auth, active_member(username))
    return NO_CONTENT


@router.get("/follow-requests", response=Page[PersonOut])
def list_follow_requests(
    request: TokenRequest, window: Query[Window], sent: bool = False
) -> dict[str, Any]:
    """Those who ask to follow you, newest first; with `sent`, those whom you have asked."""
    people = (queries.requests_sent if sent else queries.requests_received)(request.auth)
    return {"items": list(people[window.rows])}


@router.put("/follow-requests/{username}", response={204: None})
def approve_follower(request: TokenRequest, username: str) -> Status[None]:
    services.approve_follower(request.auth, active_member(username))
    return NO_CONTENT


@router.delete("/follow-requests/{username}", response={204: None})
def decline_follower(request: TokenRequest, username: str) -> Status[None]:
    services.decline_follower(request.auth, active_member(username))
    return NO_CONTENT


@router.get("/blocks", response=Page[PersonOut])
def list_blocks(request: TokenRequest, window: Query[Window]) -> dict[str, Any]:
    blocks = request.auth.blocks_made.select_related("blocked").order_by("-pk")
    return {"items": [block.blocked for block in blocks[window.rows]]}


@router.put("/blocks/{username}", response={204: None})
def block(request: TokenRequest, username: str) -> Status[None]:
    """Ends follows and messages in both directions."""
    services.block_member(request.auth, active_member(username))
    return NO_CONTENT


@router.delete("/blocks/{username}", response={204: None})
def unblock(request: TokenRequest, username: str) -> Status[None]:
    services.unblock_member(request.auth, active_member(username))
    return NO_CONTENT
