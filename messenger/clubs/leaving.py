"""Leaving and closing. A club with members always has a moderator; one without is closed."""

from collections.abc import Collection

from django.db.models import Exists, OuterRef
from django.utils.translation import gettext as _

from accounts.models import Member
from accounts.services import lock_members
from core.db import after_commit, atomic_write
from core.errors import Forbidden
from messenger.clubs import roster, telling
from messenger.clubs.models import Club, Standing
from messenger.live import publishing
from messenger.models import Conversation, Seat

MAX_TOLD_OF_CLOSING = 100


@atomic_write
def leave(club: Club, member: Member) -> None:
    roster.lock(club)
    if roster.seat_of(club, member):
        roster.unseat(club, member)
        hand_on(club)


@atomic_write
def release_members(ids: Collection[int]) -> None:
    """Takes members out of their clubs, ahead of their deletion and before they are locked."""
    theirs = Seat.objects.filter(member__in=ids).values("conversation")
    for club in Club.objects.filter(conversation__in=theirs).order_by("pk"):
        roster.lock(club)
        roster.unseat(club, *(seat.member for seat in roster.everyone(club).filter(member__in=ids)))
        hand_on(club)


def replace_deactivated_moderators() -> None:
    """In every club that has an active member, and no active moderator."""
    active = Seat.objects.filter(conversation=OuterRef("pk"), member__is_active=True)
    is_run = Exists(active.filter(role=Seat.Role.MODERATOR))
    for club in Club.objects.filter(~is_run, Exists(active)):
        _replace_moderators(club)


@atomic_write
def _replace_moderators(club: Club) -> None:
    roster.lock(club)
    club.standings.filter(kind=Standing.Kind.INVITED, inviter__is_active=False).delete()
    hand_on(club)


def hand_on(club: Club) -> None:
    """The caller holds the club's lock."""
    if not club.size:
        shut(club)
    elif not roster.moderators(club).exists():
        heirs = roster.everyone(club).order_by("-member__is_active", "-member__is_confirmed", "pk")
        roster.set_role(heir := heirs[0], Seat.Role.MODERATOR)
        telling.made_moderator(club, heir.member)


@atomic_write
def close(club: Club, by: Member) -> None:
    roster.lock(club)
    if by != roster.host(club):
        raise Forbidden(_("Only the club's host may close it."))
    shut(club, by)


@atomic_write
def shut(club: Club, by: Member | None = None) -> None:
    """Deletes the club and its posts, for a caller that has authorised it."""
    roster.lock(club)
    everyone = roster.everyone(club)
    # A notice each is more than one request can write for thousands, so the closest come first.
    closest = everyone.order_by("-role", "-has_written", "-read_seq")[:MAX_TOLD_OF_CLOSING]
    told = [seat.member for seat in closest if seat.member != by]
    lock_members(*told)
    for member in told:
        telling.closed(club, member)
    after_commit(_end_access, club.pk, list(everyone.values_list("member", flat=True)))
    Conversation.objects.filter(pk=club.pk).delete()


def _end_access(conversation: int, ids: list[int]) -> None:
    for member in ids:
        publishing.to_member(member, "left", {"conversation": conversation})
