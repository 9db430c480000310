"""Finds members, and lists the people around one, as far as a viewer may see them."""

from django.db.models import Max, Q, QuerySet
from django.http import Http404
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Member
from accounts.queries import active_member
from core import db
from core.errors import Invalid
from social.graph import edges
from social.graph.models import Block, Follow
from social.graph.strength import weight_at

MAX_TYPED_NAME = 80

# Raw SQL, since every message in the messaging benchmark runs it.
EITHER_BLOCKS = """
    SELECT 1 FROM social_block
    WHERE (blocker_id = %s AND blocked_id = %s) OR (blocker_id = %s AND blocked_id = %s)"""


# Blocks


def is_blocked(one: Member, other: Member) -> bool:
    """A block holds in both directions."""
    return bool(db.fetch(EITHER_BLOCKS, one.pk, other.pk, other.pk, one.pk))


def blocked_either_way(member: Member) -> set[int]:
    """The ids of those whom the member has blocked, or is blocked by."""
    blocks = Block.objects.filter(Q(blocker=member) | Q(blocked=member))
    return {pk for pair in blocks.values_list("blocker", "blocked") for pk in pair} - {member.pk}


def members_blocked_by(member: Member) -> QuerySet[Member]:
    blocked = Member.objects.filter(blocks_received__blocker=member, is_active=True)
    return blocked.order_by("username")


# Finding members


def members_visible_to(viewer: Member | None) -> QuerySet[Member]:
    """Active members with no block between them and the viewer."""
    active = Member.objects.filter(is_active=True)
    if viewer is None:
        return active
    return active.exclude(pk__in=Block.objects.filter(blocker=viewer).values("blocked")).exclude(
        pk__in=Block.objects.filter(blocked=viewer).values("blocker")
    )


def visible_member(viewer: Member | None, username: str) -> Member:
    """Raises a 404 across a block, as if there were no such member."""
    member = active_member(username)
    if viewer and viewer != member and is_blocked(viewer, member):
        raise Http404(_("There is no member called %(username)s.") % {"username": username})
    return member


def clean_typed_name(typed: str) -> str:
    return typed.strip().lstrip("@")[:MAX_TYPED_NAME]


def member_named(typed: str) -> Member:
    """For a form: a mistyped name is refused, rather than answered with a 404."""
    try:
        return active_member(clean_typed_name(typed))
    except Http404 as missing:
        raise Invalid(str(missing)) from None


def name_contains(text: str, prefix: str = "") -> Q:
    """`prefix` is the lookup from the filtered rows to the member, such as `member__`."""
    return Q(**{f"{prefix}username__icontains": text}) | Q(**{f"{prefix}name__icontains": text})


def bio_for(viewer: Member | None, member: Member) -> str:
    return member.bio if member.is_confirmed or member == viewer else ""


# Follows. A relation is "following", "followers" or "friends".


def can_see_follows(viewer: Member | None, member: Member) -> bool:
    """Whether the viewer may see the people around this member."""
    if not member.is_private or member == viewer:
        return True
    return viewer is not None and Follow.objects.filter(follower=viewer, followed=member).exists()


def closest_members(
    member: Member, relation: str, limit: int, offset: int = 0
) -> list[tuple[Member, float]]:
    """Strongest first. Only for the member: the weights reveal whom they write to.

    Weights decay up to the graph's latest activity, so that an old graph keeps its weights.
    """
    strengths = edges.BY_RELATION[relation].top([member.pk], limit, offset)[member.pk]
    if not strengths:
        return []
    found = members_visible_to(member).in_bulk([int(pk) for pk in strengths])
    latest = Follow.objects.aggregate(at=Max("active_at"))["at"] or timezone.now()
    return [
        (found[int(pk)], weight_at(latest, strength))
        for pk, strength in strengths.items()
        if int(pk) in found
    ]


def related_members(member: Member, relation: str, viewer: Member | None) -> QuerySet[Member]:
    """The latest follow first, which is an order that anyone may see."""
    people = members_visible_to(viewer)
    if not can_see_follows(viewer, member):
        return people.none()
    if relation != "following":
        people = people.filter(follows_made__followed=member)
        if viewer != member:
            people = people.filter(_shows_follows_to(viewer))
    if relation == "followers":
        return people.order_by("-follows_made__pk")
    return people.filter(follows_received__follower=member).order_by("-follows_received__pk")


def _shows_follows_to(viewer: Member | None) -> Q:
    if viewer is None:
        return Q(is_private=False, is_confirmed=True)
    followed = Follow.objects.filter(follower=viewer).values("followed")
    return Q(pk=viewer.pk) | Q(Q(is_private=False) | Q(pk__in=followed), is_confirmed=True)


def requests_received(member: Member) -> QuerySet[Member]:
    asking = members_visible_to(member).filter(follow_requests_made__followed=member)
    return asking.order_by("-follow_requests_made__pk")


def requests_sent(member: Member) -> QuerySet[Member]:
    asked = members_visible_to(member).filter(follow_requests_received__follower=member)
    return asked.order_by("-follow_requests_received__pk")
