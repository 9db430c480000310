"""The ways in: an open door, an invitation, or a request that a moderator accepts."""

from django.utils.translation import gettext as _

from accounts.models import Member
from accounts.services import lock_members, require_confirmed
from core.db import atomic_write
from core.errors import Conflict, Forbidden
from core.redis.rate_limit import Rate, count_call
from messenger.clubs import leaving, roster, telling
from messenger.clubs.models import Club, Standing
from messenger.models import Seat
from messenger.safety import reach
from social import graph

INVITATIONS = Rate.parse("50/day")
REQUESTS = Rate.parse("50/day")


def join(club: Club, member: Member) -> Seat | None:
    """None if the club is private and the member has now asked to join it."""
    if club.is_private and not roster.standing_of(club, member):
        count_call(f"club-requests:{member.pk}", REQUESTS)
    return _join(club, member)


@atomic_write
def _join(club: Club, member: Member) -> Seat | None:
    roster.lock(club)
    if seat := roster.seat_of(club, member):
        return seat
    moderators = [seat.member for seat in roster.moderators(club)]
    lock_members(member, *moderators)
    standing = roster.standing_of(club, member)
    if standing and standing.kind == Standing.Kind.BANNED:
        raise Forbidden(_("You cannot join this club."))
    estranged = graph.estranged_from(member)
    if standing and standing.inviter_id and standing.inviter_id not in estranged:
        return roster.admit(club, member)
    if club.is_private:
        if not moderators:
            raise Conflict(_("Nobody runs this club at present, so nobody could let you in."))
        # A refusal for a block would tell an outsider who is inside, so the request just waits.
        roster.set_standing(club, member, Standing.Kind.ASKED)
        for moderator in moderators:
            if moderator.pk not in estranged:
                telling.request_waiting(club, moderator, member)
        return None
    if moderators and moderators[0].pk in estranged:
        raise Forbidden(_("You cannot join this club."))
    seat = roster.admit(club, member)
    if not moderators:
        leaving.hand_on(club)
        seat.refresh_from_db()
    return seat


def invite(club: Club, by: Member, member: Member) -> None:
    require_confirmed(by)
    count_call(f"club-invitations:{by.pk}", INVITATIONS)
    _invite(club, by, member)


@atomic_write
def _invite(club: Club, by: Member, member: Member) -> None:
    roster.lock_as_moderator(club, by)
    lock_members(by, member)
    standing = roster.standing_of(club, member)
    kind, who = standing and standing.kind, {"member": member}
    if roster.seat_of(club, member):
        raise Conflict(_("%(member)s is already in the club.") % who)
    if kind == Standing.Kind.BANNED:
        raise Conflict(_("%(member)s is banned. Lift the ban first.") % who)
    if kind == Standing.Kind.ASKED:
        accept(club, by, member)
    elif kind == Standing.Kind.DECLINED or not reach.may_write(by, member):
        raise Forbidden(_("You cannot invite %(member)s.") % who)
    else:
        roster.set_standing(club, member, Standing.Kind.INVITED, by)
        telling.invited(club, member, by)


@atomic_write
def accept(club: Club, by: Member, member: Member) -> None:
    roster.lock_as_moderator(club, by)
    lock_members(by, member)
    if roster.seat_of(club, member):
        return
    asked = club.standings.filter(member=member, kind=Standing.Kind.ASKED)
    if not asked.exists() or graph.is_blocked(by, member):
        raise Conflict(_("%(member)s has no request waiting.") % {"member": member})
    telling.accepted(club, roster.admit(club, member))


@atomic_write
def turn_away(club: Club, by: Member, member: Member) -> None:
    """Turns down a request, or takes back an invitation. The member is not told."""
    roster.lock_as_moderator(club, by)
    waiting = [Standing.Kind.ASKED, Standing.Kind.INVITED]
    club.standings.filter(member=member, kind__in=waiting).delete()


@atomic_write
def withdraw(club: Club, member: Member) -> None:
    """Takes back one's request, or declines an invitation, after which the club sends no more."""
    roster.lock(club)
    own = club.standings.filter(member=member)
    own.filter(kind=Standing.Kind.ASKED).delete()
    own.filter(kind=Standing.Kind.INVITED).update(kind=Standing.Kind.DECLINED, inviter=None)
