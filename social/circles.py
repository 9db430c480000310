"""Lists of the people around a member, as another person may see them."""

from django.db.models import QuerySet

from accounts.models import Member
from social import edges
from social.models import Block


def visible_to(viewer: Member | None) -> QuerySet[Member]:
    """Active members with no block between them and the viewer."""
    active = Member.objects.filter(is_active=True)
    if viewer is None:
        return active
    return active.exclude(pk__in=Block.objects.filter(blocker=viewer).values("blocked")).exclude(
        pk__in=Block.objects.filter(blocked=viewer).values("blocker")
    )


def closest(member: Member, circle: str, limit: int, offset: int = 0) -> list[tuple[Member, float]]:
    """Strongest first. For the member's own eyes: weights would show whom they write to."""
    weights = edges.CIRCLES[circle].top([member.pk], limit, offset)[member.pk]
    found = visible_to(member).in_bulk([int(pk) for pk in weights])
    return [(found[int(pk)], weight) for pk, weight in weights.items() if int(pk) in found]


def newest(member: Member, circle: str, viewer: Member | None) -> QuerySet[Member]:
    """The same people in an order that anyone may see: the latest follow first."""
    people = visible_to(viewer)
    if circle == "followers":
        return people.filter(follows_made__followed=member).order_by("-follows_made__pk")
    if circle == "friends":
        people = people.filter(follows_made__followed=member)
    return people.filter(follows_received__follower=member).order_by("-follows_received__pk")
