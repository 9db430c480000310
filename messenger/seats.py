"""Who is in a conversation. Fetching and authorising are one call."""

from django.db.models import QuerySet
from django.http import Http404
from django.shortcuts import get_object_or_404

from accounts.models import Member
from core.db import after_commit, atomic_write
from messenger.live import publishing
from messenger.models import Conversation, Seat

SPEAKS_FOR_THE_SHOP = "shop.change_order"


def seats_of(member: Member) -> QuerySet[Seat]:
    seats = Seat.objects.filter(member=member).select_related("conversation")
    if member.may_as_staff(SPEAKS_FOR_THE_SHOP):
        return seats
    return seats.exclude(role=Seat.Role.SHOP)


def is_kept_from_buyers(member: Member) -> bool:
    """On the staff, so perhaps delivered what buyers write, but with no right to it as they ask."""
    return member.is_staff and not member.may_as_staff(SPEAKS_FOR_THE_SHOP)


def seat_for(member: Member, conversation: int) -> Seat:
    seat = get_object_or_404(seats_of(member), conversation=conversation)
    seat.member = member
    return seat


def lock(conversation: Conversation) -> None:
    """Takes the row lock, and reads the row afresh. Members are locked after it, never before."""
    try:
        conversation.refresh_from_db(from_queryset=Conversation.objects.select_for_update())
    except Conversation.DoesNotExist:
        raise Http404 from None


def add(
    conversation: Conversation, member: Member, *, role: str = Seat.Role.MEMBER, history: bool
) -> Seat:
    """What was said before counts as read. The caller holds the conversation's lock."""
    said = conversation.last_seq
    seat, is_new = Seat.objects.get_or_create(
        conversation=conversation,
        member=member,
        defaults={"role": role, "read_seq": said, "first_seq": 1 if history else said + 1},
    )
    if is_new:
        after_commit(publishing.to_member, member.pk, "joined", {"conversation": conversation.pk})
    return seat


def remove(conversation: Conversation, *going: Member) -> None:
    """The caller holds the conversation's lock."""
    held = Seat.objects.filter(conversation=conversation, member__in=going)
    seated = list(held.values_list("member", flat=True))
    held.delete()
    for member in seated:
        after_commit(publishing.to_member, member, "left", {"conversation": conversation.pk})


@atomic_write
def set_muted(seat: Seat, is_muted: bool) -> None:
    """A muted conversation still delivers, but adds nothing to the badge and sends no mail."""
    Seat.objects.filter(pk=seat.pk).update(is_muted=is_muted)
    seat.is_muted = is_muted
    after_commit(
        publishing.to_member, seat.member_id, "read", {"conversation": seat.conversation_id}
    )
