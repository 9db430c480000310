from typing import Any

from django.http import HttpRequest
from ninja import Field, Query, Schema, Status

from accounts.api import MemberOut
from accounts.auth import ScopedRouter, TokenRequest, viewer_of
from accounts.models import Member
from accounts.queries import active_member
from core.api import NO_CONTENT, Window
from social import circles, graph, suggestions
from social.shelves.browsing import owner_for

router = ScopedRouter("social", tags=["people"])


class PersonOut(Schema):
    username: str
    name: str


class PersonList(Schema):
    items: list[PersonOut]


class Asked(Schema):
    status: str = "requested"


class EdgeOut(PersonOut):
    weight: float


class EdgeList(Schema):
    items: list[EdgeOut]


class SuggestionOut(Schema):
    username: str = Field(alias="member.username")
    name: str = Field(alias="member.name")
    reason: str


class SuggestionList(Schema):
    items: list[SuggestionOut]


def _circle(request: TokenRequest, circle: str, window: Window) -> dict[str, Any]:
    found = circles.closest(request.auth, circle, window.limit, window.offset)
    return {"items": [{"username": p.username, "name": p.name, "weight": w} for p, w in found]}


@router.get("/people/{username}", response=MemberOut, auth=router.token_optional)
def get_profile(request: HttpRequest, username: str) -> Member:
    viewer = viewer_of(request)
    member = owner_for(viewer, username)
    member.bio = circles.bio_for(viewer, member)
    return member


@router.get("/following", response=EdgeList)
def list_following(request: TokenRequest, window: Query[Window]) -> dict[str, Any]:
    """Strongest first."""
    return _circle(request, "following", window)


@router.get("/followers", response=EdgeList)
def list_followers(request: TokenRequest, window: Query[Window]) -> dict[str, Any]:
    return _circle(request, "followers", window)


@router.get("/friends", response=EdgeList)
def list_friends(request: TokenRequest, window: Query[Window]) -> dict[str, Any]:
    """Members whom you follow and who follow you."""
    return _circle(request, "friends", window)


@router.put("/following/{username}", response={202: Asked, 204: None})
def follow(request: TokenRequest, username: str) -> Status[Asked | None]:
    """202 while a private member has yet to approve."""
    member = active_member(username)
    graph.follow(request.auth, member)
    if circles.is_open_to(request.auth, member):
        return Status(204, None)
    return Status(202, Asked())


@router.delete("/following/{username}", response={204: None})
def unfollow(request: TokenRequest, username: str) -> Status[None]:
    """Also withdraws a request."""
    graph.unfollow(request.auth, active_member(username))
    return NO_CONTENT


@router.delete("/followers/{username}", response={204: None})
def remove_follower(request: TokenRequest, username: str) -> Status[None]:
    graph.remove_follower(request.auth, active_member(username))
    return NO_CONTENT


@router.get("/follow-requests", response=PersonList)
def list_follow_requests(
    request: TokenRequest, window: Query[Window], sent: bool = False
) -> dict[str, Any]:
    """Those who ask to follow you, newest first; with `sent`, those whom you have asked."""
    people = (circles.asked_by if sent else circles.asking_to_follow)(request.auth)
    return {"items": list(people[window.rows])}


@router.put("/follow-requests/{username}", response={204: None})
def approve_follower(request: TokenRequest, username: str) -> Status[None]:
    graph.approve(request.auth, active_member(username))
    return NO_CONTENT


@router.delete("/follow-requests/{username}", response={204: None})
def decline_follower(request: TokenRequest, username: str) -> Status[None]:
    graph.decline(request.auth, active_member(username))
    return NO_CONTENT


@router.get("/blocks", response=PersonList)
def list_blocks(request: TokenRequest, window: Query[Window]) -> dict[str, Any]:
    blocks = request.auth.blocks_made.select_related("blocked").order_by("-pk")
    return {"items": [block.blocked for block in blocks[window.rows]]}


@router.put("/blocks/{username}", response={204: None})
def block(request: TokenRequest, username: str) -> Status[None]:
    """Ends follows and messages in both directions."""
    graph.block(request.auth, active_member(username))
    return NO_CONTENT


@router.delete("/blocks/{username}", response={204: None})
def unblock(request: TokenRequest, username: str) -> Status[None]:
    graph.unblock(request.auth, active_member(username))
    return NO_CONTENT


@router.get("/recommendations/people", response=SuggestionList)
def people_you_may_know(request: TokenRequest, window: Query[Window]) -> dict[str, Any]:
    return {"items": suggestions.people_for(request.auth, window.rows.stop)[window.rows]}


@router.delete("/recommendations/people/{username}", response={204: None})
def dismiss_person(request: TokenRequest, username: str) -> Status[None]:
    """They are never suggested again."""
    suggestions.dismiss(request.auth, active_member(username))
    return NO_CONTENT
