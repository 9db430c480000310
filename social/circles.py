"""Lists of the people around a member, as another person may see them."""

from django.db.models import Max, Q, QuerySet
from django.utils import timezone

from accounts.models import Member
from core.db import count_of
from social import edges, fading
from social.models import Block, Follow


def visible_to(viewer: Member | None) -> QuerySet[Member]:
    """Active members with no block between them and the viewer."""
    active = Member.objects.filter(is_active=True)
    if viewer is None:
        return active
    return active.exclude(pk__in=Block.objects.filter(blocker=viewer).values("blocked")).exclude(
        pk__in=Block.objects.filter(blocked=viewer).values("blocker")
    )


def bio_for(viewer: Member | None, member: Member) -> str:
    return member.bio if member.is_confirmed or member == viewer else ""


def is_open_to(viewer: Member | None, member: Member) -> bool:
    """Whether the viewer may see the people around this member."""
    if not member.is_private or member == viewer:
        return True
    return viewer is not None and Follow.objects.filter(follower=viewer, followed=member).exists()


def closest(member: Member, circle: str, limit: int, offset: int = 0) -> list[tuple[Member, float]]:
    """Strongest first. For the member's own eyes: weights would show whom they write to.

    Weights have faded up to the graph's newest activity, so an old graph does not fade away.
    """
    strengths = edges.CIRCLES[circle].top([member.pk], limit, offset)[member.pk]
    if not strengths:
        return []
    found = visible_to(member).in_bulk([int(pk) for pk in strengths])
    latest = Follow.objects.aggregate(at=Max("active_at"))["at"] or timezone.now()
    return [
        (found[int(pk)], fading.weight_at(latest, strength))
        for pk, strength in strengths.items()
        if int(pk) in found
    ]


def newest(member: Member, circle: str, viewer: Member | None) -> QuerySet[Member]:
    """The same people in an order that anyone may see: the latest follow first."""
    people = visible_to(viewer)
    if not is_open_to(viewer, member):
        return people.none()
    if circle != "following":
        people = people.filter(follows_made__followed=member)
        if viewer != member:
            people = people.filter(_shows_follows_to(viewer))
    if circle == "followers":
        return people.order_by("-follows_made__pk")
    return people.filter(follows_received__follower=member).order_by("-follows_received__pk")


def sizes(member: Member, lists: dict[str, QuerySet[Member]]) -> dict[str, int]:
    """The length of each of the member's lists, in one query."""
    counts = Member.objects.values_list(*map(count_of, lists.values())).get(pk=member.pk)
    return dict(zip(lists, counts, strict=True))


def known_followers(member: Member, viewer: Member) -> QuerySet[Member]:
    """Those of the member's followers whom the viewer follows."""
    return newest(member, "followers", viewer).filter(follows_received__follower=viewer)


def asking_to_follow(member: Member) -> QuerySet[Member]:
    asking = visible_to(member).filter(follow_requests_made__followed=member)
    return asking.order_by("-follow_requests_made__pk")


def asked_by(member: Member) -> QuerySet[Member]:
    asked = visible_to(member).filter(follow_requests_received__follower=member)
    return asked.order_by("-follow_requests_received__pk")


def blocked_by(member: Member) -> QuerySet[Member]:
    blocked = Member.objects.filter(blocks_received__blocker=member, is_active=True)
    return blocked.order_by("username")


def _shows_follows_to(viewer: Member | None) -> Q:
    if viewer is None:
        return Q(is_private=False, is_confirmed=True)
    followed = Follow.objects.filter(follower=viewer).values("followed")
    return Q(pk=viewer.pk) | Q(Q(is_private=False) | Q(pk__in=followed), is_confirmed=True)
