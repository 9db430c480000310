"""Following and blocking. SQL decides; `social.edges` mirrors it after each commit."""

from collections.abc import Collection

from django.db.models import Q
from django.dispatch import Signal
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts import members
from accounts.models import Member
from core import sql
from core.errors import Forbidden, Invalid
from core.transactions import after_commit, atomic_write
from social import edges
from social.models import Block, Follow

MAX_WEIGHT = 10.0
# Each contact closes this share of the gap to MAX_WEIGHT, so no chatter drowns the other edges.
GROWTH = 0.05

# Every message runs these two.
STRENGTHEN = """
    UPDATE social_follow SET weight = weight + (%s - weight) * %s, active_at = %s
    WHERE follower_id = %s AND followed_id = %s"""
EITHER_BLOCKS = """
    SELECT 1 FROM social_block
    WHERE (blocker_id = %s AND blocked_id = %s) OR (blocker_id = %s AND blocked_id = %s)"""

# Sent after the commit, with `follow`. One that is missed is found by its `awaits_notice`.
follow_began = Signal()


@atomic_write
def follow(follower: Member, followed: Member) -> None:
    if follower == followed:
        raise Invalid(_("You cannot follow yourself."))
    members.lock(follower, followed)
    if is_blocked(follower, followed):
        raise Forbidden(_("You cannot follow this member."))
    edge, is_new = Follow.objects.get_or_create(
        follower=follower, followed=followed, defaults={"awaits_notice": True}
    )
    after_commit(edges.refresh_pair, follower.pk, followed.pk)
    if is_new:
        after_commit(follow_began.send, sender=Follow, follow=edge)


@atomic_write
def unfollow(follower: Member, followed: Member) -> None:
    members.lock(follower, followed)
    Follow.objects.filter(follower=follower, followed=followed).delete()
    after_commit(edges.refresh_pair, follower.pk, followed.pk)


def strengthen(follower: Member, followed: Member) -> None:
    """Records a contact, such as a message. It makes no follow where there is none."""
    if sql.execute(STRENGTHEN, MAX_WEIGHT, GROWTH, timezone.now(), follower.pk, followed.pk):
        after_commit(edges.refresh_pair, follower.pk, followed.pk)


@atomic_write
def block(blocker: Member, blocked: Member) -> None:
    """Ends the follows in both directions. Unblocking does not bring them back."""
    if blocker == blocked:
        raise Invalid(_("You cannot block yourself."))
    members.lock(blocker, blocked)
    Block.objects.get_or_create(blocker=blocker, blocked=blocked)
    edges.between(blocker.pk, blocked.pk).delete()
    after_commit(edges.refresh_pair, blocker.pk, blocked.pk)


@atomic_write
def unblock(blocker: Member, blocked: Member) -> None:
    Block.objects.filter(blocker=blocker, blocked=blocked).delete()


@atomic_write
def remove_members(ids: Collection[int]) -> None:
    """Takes members out of the graph, ahead of their deletion."""
    follows = Follow.objects.filter(Q(follower__in=ids) | Q(followed__in=ids))
    touched = {pk for pair in follows.values_list("follower_id", "followed_id") for pk in pair}
    follows.delete()
    after_commit(edges.forget, list({*touched, *ids}))


def is_blocked(one: Member, other: Member) -> bool:
    """A block holds in both directions."""
    return bool(sql.fetch(EITHER_BLOCKS, one.pk, other.pk, other.pk, one.pk))


def estranged_from(member: Member) -> set[int]:
    """Those whom the member has blocked, or is blocked by."""
    blocks = Block.objects.filter(Q(blocker=member) | Q(blocked=member))
    return {pk for pair in blocks.values_list("blocker", "blocked") for pk in pair} - {member.pk}
