"""Who is in a club. Every write begins with `lock`, and the rest here is for those who hold it."""

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from accounts.models import Member
from core.errors import Conflict, Forbidden
from messenger import seats, unread
from messenger.clubs.models import Club, Standing
from messenger.models import Conversation, Seat

MAX_JOINED = 200


def lock(club: Club) -> None:
    """The lock that posts take too. Members are locked after it. Reads the club afresh."""
    conversation = club.conversation
    seats.lock(conversation)
    club.refresh_from_db()
    club.conversation = conversation


def lock_as_moderator(club: Club, member: Member) -> None:
    lock(club)
    if not moderators(club).filter(member=member).exists():
        raise Forbidden(_("Only the club's moderators may do that."))


def everyone(club: Club) -> QuerySet[Seat]:
    """Longest in the club first."""
    return Seat.objects.filter(conversation=club.pk).select_related("member").order_by("pk")


def moderators(club: Club) -> QuerySet[Seat]:
    return everyone(club).filter(role=Seat.Role.MODERATOR, member__is_active=True)


def host(club: Club) -> Member | None:
    """The moderator who has been in the club longest: at first, its founder."""
    seat = moderators(club).first()
    return seat.member if seat else None


def seat_of(club: Club, member: Member) -> Seat | None:
    return everyone(club).filter(member=member).first()


def standing_of(club: Club, member: Member) -> Standing | None:
    return club.standings.filter(member=member).select_related("inviter").first()


def set_standing(club: Club, member: Member, kind: str, inviter: Member | None = None) -> None:
    club.standings.update_or_create(member=member, defaults={"kind": kind, "inviter": inviter})


def admit(club: Club, member: Member, role: str = Seat.Role.MEMBER) -> Seat:
    """The caller holds the member's lock too, which keeps the limit exact."""
    if member.seats.filter(conversation__kind=Conversation.Kind.CLUB).count() >= MAX_JOINED:
        raise Conflict(_("A member can be in at most %(limit)d clubs.") % {"limit": MAX_JOINED})
    seat = seats.add(club.conversation, member, role=role, history=True)
    if club.history_from > seat.first_seq:
        seat.first_seq = club.history_from
        seat.save(update_fields=["first_seq"])
    club.standings.filter(member=member).delete()
    _recount(club)
    return seat


def set_role(seat: Seat, role: str) -> None:
    seat.role = role
    seat.save(update_fields=["role"])
    unread.recount(Seat.objects.filter(pk=seat.pk))  # A moderator sees across some blocks.


def unseat(club: Club, *going: Member) -> None:
    seats.remove(club.conversation, *going)
    cancel_invitations_by(club, *going)
    _recount(club)


def cancel_invitations_by(club: Club, *inviters: Member) -> None:
    club.standings.filter(kind=Standing.Kind.INVITED, inviter__in=inviters).delete()


def _recount(club: Club) -> None:
    club.size = everyone(club).count()
    club.save(update_fields=["size"])
