"""Following and blocking. SQL decides; `social.edges` mirrors it after each commit."""

from collections.abc import Collection
from typing import Any

from django.db.models import Q
from django.db.models.signals import post_save
from django.dispatch import Signal, receiver
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Member
from accounts.services import lock_members
from accounts.signals import member_confirmed
from core import db
from core.db import after_commit, atomic_write
from core.errors import Conflict, Forbidden, Invalid
from social import edges, fading, standing
from social.models import Block, Follow, FollowRequest

MAX_WEIGHT = 10.0
# Each contact closes this share of the gap to MAX_WEIGHT, so no chatter drowns the other edges.
GROWTH = 0.05

# The weight as it has faded by now, then grown: to no less than a new follow's would, and
# not at all if an import set it above MAX_WEIGHT.
_FADED = "POWER(2, strength - %s)"
_GROWN = f"""CASE
    WHEN {_FADED} < 1 THEN {1 + (MAX_WEIGHT - 1) * GROWTH}
    WHEN {_FADED} > {MAX_WEIGHT} THEN {_FADED}
    ELSE {_FADED} * {1 - GROWTH} + {MAX_WEIGHT * GROWTH} END"""

# Every message runs these two. `strength` is set last, since MySQL would read its new value.
STRENGTHEN = f"""
    UPDATE social_follow SET active_at = %s, weight = {_GROWN}, strength = LN({_GROWN}) / LN(2) + %s
    WHERE follower_id = %s AND followed_id = %s"""
EITHER_BLOCKS = """
    SELECT 1 FROM social_block
    WHERE (blocker_id = %s AND blocked_id = %s) OR (blocker_id = %s AND blocked_id = %s)"""

# Sent after the commit, with `follow`. One that is missed is found by its `awaits_notice`.
follow_began = Signal()
# The same, with `asking`, a FollowRequest.
follow_requested = Signal()


@atomic_write
def follow(follower: Member, followed: Member) -> None:
    """Of a private member, it asks to."""
    if follower == followed:
        raise Invalid(_("You cannot follow yourself."))
    lock_members(follower, followed)
    if is_blocked(follower, followed):
        raise Forbidden(_("You cannot follow this member."))
    pair = {"follower": follower, "followed": followed}
    is_private = Member.objects.filter(pk=followed.pk, is_private=True).exists()
    if is_private and not Follow.objects.filter(**pair).exists():
        asking, is_new = FollowRequest.objects.get_or_create({"awaits_notice": True}, **pair)
        if is_new:
            after_commit(follow_requested.send, sender=FollowRequest, asking=asking)
    else:
        _drop_request(follower, followed)
        _begin(follower, followed, was_approved=False)


@atomic_write
def approve(followed: Member, follower: Member) -> None:
    lock_members(follower, followed)
    if _drop_request(follower, followed):
        _begin(follower, followed, was_approved=True)
    elif not Follow.objects.filter(follower=follower, followed=followed).exists():
        raise Conflict(_("This member is not asking to follow you."))


@atomic_write
def decline(followed: Member, follower: Member) -> None:
    """The one who asked is not told."""
    lock_members(follower, followed)
    _drop_request(follower, followed)


def _drop_request(follower: Member, followed: Member) -> bool:
    return bool(FollowRequest.objects.filter(follower=follower, followed=followed).delete()[0])


def _begin(follower: Member, followed: Member, *, was_approved: bool) -> None:
    edge, is_new = Follow.objects.get_or_create(
        follower=follower,
        followed=followed,
        defaults={"awaits_notice": True, "was_approved": was_approved},
    )
    after_commit(edges.refresh_pair, follower.pk, followed.pk)
    if is_new:
        after_commit(follow_began.send, sender=Follow, follow=edge)


@atomic_write
def unfollow(follower: Member, followed: Member) -> None:
    """It withdraws a request, too."""
    lock_members(follower, followed)
    _drop_request(follower, followed)
    Follow.objects.filter(follower=follower, followed=followed).delete()
    after_commit(edges.refresh_pair, follower.pk, followed.pk)


def remove_follower(followed: Member, follower: Member) -> None:
    unfollow(follower, followed)


def strengthen(follower: Member, followed: Member) -> None:
    """Records a contact, a message or a like. It makes no follow where there is none.

    The caller has locked both members: MySQL would lock them after the follow, and might deadlock.
    """
    now = timezone.now()
    clock = [fading.half_lives(now)] * (2 * _GROWN.count("%s") + 1)
    if db.execute(STRENGTHEN, now, *clock, follower.pk, followed.pk):
        after_commit(edges.refresh_pair, follower.pk, followed.pk)


@atomic_write
def block(blocker: Member, blocked: Member) -> None:
    """Ends follows and requests in both directions. Unblocking does not bring them back."""
    if blocker == blocked:
        raise Invalid(_("You cannot block yourself."))
    lock_members(blocker, blocked)
    Block.objects.get_or_create(blocker=blocker, blocked=blocked)
    edges.between(blocker.pk, blocked.pk).delete()
    _drop_request(blocker, blocked)
    _drop_request(blocked, blocker)
    after_commit(edges.refresh_pair, blocker.pk, blocked.pk)


@atomic_write
def unblock(blocker: Member, blocked: Member) -> None:
    Block.objects.filter(blocker=blocker, blocked=blocked).delete()


@atomic_write
def remove_members(ids: Collection[int]) -> None:
    """Takes members out of the graph, ahead of their deletion."""
    lock_members(*(Member(pk=pk) for pk in ids))
    follows = Follow.objects.filter(Q(follower__in=ids) | Q(followed__in=ids))
    touched = {pk for pair in follows.values_list("follower_id", "followed_id") for pk in pair}
    follows.delete()
    after_commit(edges.forget, list({*touched, *ids}))
    after_commit(standing.forget)


@receiver(member_confirmed)
def _count_their_follows(member: Member, **signal: Any) -> None:
    follows = Follow.objects.filter(Q(follower=member) | Q(followed=member))
    if touched := {pk for pair in follows.values_list("follower_id", "followed_id") for pk in pair}:
        after_commit(edges.forget, list(touched))
        after_commit(standing.forget)


@receiver(post_save, sender=Member)
def _rank_again(update_fields: Collection[str] | None, **signal: Any) -> None:
    if "is_active" in (update_fields or ()):
        after_commit(standing.forget)


def is_blocked(one: Member, other: Member) -> bool:
    """A block holds in both directions."""
    return bool(db.fetch(EITHER_BLOCKS, one.pk, other.pk, other.pk, one.pk))


def estranged_from(member: Member) -> set[int]:
    """Those whom the member has blocked, or is blocked by."""
    blocks = Block.objects.filter(Q(blocker=member) | Q(blocked=member))
    return {pk for pair in blocks.values_list("blocker", "blocked") for pk in pair} - {member.pk}
