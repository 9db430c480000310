"""Appointing moderators, and what they do about members."""

from django.utils.translation import gettext as _

from accounts.models import Member
from accounts.services import lock_members
from core.db import atomic_write
from core.errors import Conflict, Forbidden
from messenger.clubs import roster, telling
from messenger.clubs.models import Club, Standing
from messenger.models import Seat
from social import graph

MAX_MODERATORS = 20


@atomic_write
def appoint(club: Club, by: Member, member: Member) -> None:
    roster.lock_as_moderator(club, by)
    lock_members(by, member)
    if graph.is_blocked(by, member):
        raise Forbidden(_("You cannot appoint %(member)s.") % {"member": member})
    promote(club, member)


@atomic_write
def promote(club: Club, member: Member) -> None:
    """For a caller that has authorised it. It lets nobody in, so staff cannot seat themselves."""
    roster.lock(club)
    seat = roster.seat_of(club, member)
    if seat is None:
        raise Conflict(_("%(member)s is not in the club.") % {"member": member})
    if seat.role == Seat.Role.MODERATOR:
        return
    check_room(club)
    roster.set_role(seat, Seat.Role.MODERATOR)
    telling.made_moderator(club, member)


def check_room(club: Club) -> None:
    if roster.moderators(club).count() >= MAX_MODERATORS:
        raise Conflict(_("A club has at most %(limit)d moderators.") % {"limit": MAX_MODERATORS})


@atomic_write
def dismiss(club: Club, by: Member, member: Member) -> None:
    """Any moderator may step down. Only the host dismisses another, so none can seize the club."""
    roster.lock_as_moderator(club, by)
    if by not in (member, roster.host(club)):
        raise Forbidden(_("Only the club's host may dismiss a moderator."))
    if not roster.moderators(club).exclude(member=member).exists():
        raise Conflict(_("Appoint another moderator before you step down."))
    if seat := roster.everyone(club).filter(member=member, role=Seat.Role.MODERATOR).first():
        roster.set_role(seat, Seat.Role.MEMBER)
        roster.cancel_invitations_by(club, member)
        if by != member:
            telling.dismissed(club, member)


@atomic_write
def remove(club: Club, by: Member, member: Member) -> None:
    """Their posts stay, and they may come back."""
    roster.lock_as_moderator(club, by)
    if seat := roster.seat_of(club, member):
        if seat.role == Seat.Role.MODERATOR:
            raise Forbidden(_("A moderator must step down or be dismissed first."))
        roster.unseat(club, member)
        telling.removed(club, seat)


@atomic_write
def ban(club: Club, by: Member, member: Member) -> None:
    remove(club, by, member)
    roster.set_standing(club, member, Standing.Kind.BANNED)


@atomic_write
def unban(club: Club, by: Member, member: Member) -> None:
    roster.lock_as_moderator(club, by)
    club.standings.filter(member=member, kind=Standing.Kind.BANNED).delete()
