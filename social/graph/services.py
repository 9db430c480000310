"""Following and blocking. SQL decides, and `edges` copies it to Redis after each commit."""

from collections.abc import Collection

from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Member
from accounts.services import lock_members
from core import db
from core.db import after_commit, atomic_write
from core.errors import Conflict, Forbidden, Invalid
from social.graph import edges
from social.graph.models import Block, Follow, FollowRequest
from social.graph.popularity import forget_popularity
from social.graph.queries import is_blocked
from social.graph.signals import follow_began, follow_requested
from social.graph.strength import half_lives

MAX_WEIGHT = 10.0
# Each contact closes this share of the gap to MAX_WEIGHT, so one busy chat cannot outweigh all.
GROWTH = 0.05

# Today's weight plus the growth. A weight below 1 grows from 1, as a new follow's would. One that
# an import set above MAX_WEIGHT does not grow.
_DECAYED = "POWER(2, strength - %s)"
_GROWN = f"""CASE
    WHEN {_DECAYED} < 1 THEN {1 + (MAX_WEIGHT - 1) * GROWTH}
    WHEN {_DECAYED} > {MAX_WEIGHT} THEN {_DECAYED}
    ELSE {_DECAYED} * {1 - GROWTH} + {MAX_WEIGHT * GROWTH} END"""
# Raw SQL, since every message in the messaging benchmark runs it. `strength` is set last, or MySQL
# would read its new value.
STRENGTHEN = f"""
    UPDATE social_follow SET active_at = %s, weight = {_GROWN}, strength = LN({_GROWN}) / LN(2) + %s
    WHERE follower_id = %s AND followed_id = %s"""


@atomic_write
def follow_member(follower: Member, followed: Member) -> None:
    """If `followed` is private, this sends them a request instead."""
    if follower == followed:
        raise Invalid(_("You cannot follow yourself."))
    lock_members(follower, followed)
    if is_blocked(follower, followed):
        raise Forbidden(_("You cannot follow this member."))
    is_private = Member.objects.filter(pk=followed.pk, is_private=True).exists()
    if is_private and not Follow.objects.filter(follower=follower, followed=followed).exists():
        request, is_new = FollowRequest.objects.get_or_create(follower=follower, followed=followed)
        if is_new:
            follow_requested.send(request)
    else:
        _delete_request(follower, followed)
        _create_follow(follower, followed, was_approved=False)


@atomic_write
def unfollow_member(follower: Member, followed: Member) -> None:
    """Also withdraws a request."""
    lock_members(follower, followed)
    _delete_request(follower, followed)
    Follow.objects.filter(follower=follower, followed=followed).delete()
    after_commit(edges.refresh_pair, follower.pk, followed.pk)


@atomic_write
def approve_follower(followed: Member, follower: Member) -> None:
    lock_members(follower, followed)
    if _delete_request(follower, followed):
        _create_follow(follower, followed, was_approved=True)
    elif not Follow.objects.filter(follower=follower, followed=followed).exists():
        raise Conflict(_("This member is not asking to follow you."))


@atomic_write
def decline_follower(followed: Member, follower: Member) -> None:
    """The member who asked is not told."""
    lock_members(follower, followed)
    _delete_request(follower, followed)


def remove_follower(followed: Member, follower: Member) -> None:
    unfollow_member(follower, followed)


def strengthen_follow(follower: Member, followed: Member) -> None:
    """Records a contact: a message or a like. It does not create a missing follow.

    The caller locks both members first, or MySQL would lock them after the row, and may deadlock.
    """
    now = timezone.now()
    clock = [half_lives(now)] * (2 * _GROWN.count("%s") + 1)
    if db.execute(STRENGTHEN, now, *clock, follower.pk, followed.pk):
        after_commit(edges.refresh_pair, follower.pk, followed.pk)


@atomic_write
def block_member(blocker: Member, blocked: Member) -> None:
    """Ends follows and requests in both directions. Unblocking does not bring them back."""
    if blocker == blocked:
        raise Invalid(_("You cannot block yourself."))
    lock_members(blocker, blocked)
    Block.objects.get_or_create(blocker=blocker, blocked=blocked)
    edges.follows_between(blocker.pk, blocked.pk).delete()
    _delete_request(blocker, blocked)
    _delete_request(blocked, blocker)
    after_commit(edges.refresh_pair, blocker.pk, blocked.pk)


@atomic_write
def unblock_member(blocker: Member, blocked: Member) -> None:
    Block.objects.filter(blocker=blocker, blocked=blocked).delete()


@atomic_write
def remove_from_graph(ids: Collection[int]) -> None:
    """Takes members out of the graph, before they are deleted."""
    lock_members(*(Member(pk=pk) for pk in ids))
    follows = Follow.objects.filter(Q(follower__in=ids) | Q(followed__in=ids))
    touched = {pk for pair in follows.values_list("follower_id", "followed_id") for pk in pair}
    follows.delete()
    after_commit(edges.forget_edges, list({*touched, *ids}))
    after_commit(forget_popularity)


def _delete_request(follower: Member, followed: Member) -> bool:
    return bool(FollowRequest.objects.filter(follower=follower, followed=followed).delete()[0])


def _create_follow(follower: Member, followed: Member, *, was_approved: bool) -> None:
    edge, is_new = Follow.objects.get_or_create(
        follower=follower, followed=followed, defaults={"was_approved": was_approved}
    )
    after_commit(edges.refresh_pair, follower.pk, followed.pk)
    if is_new:
        follow_began.send(edge)
