"""The shop's side of an order's conversation, which several people share."""

from django.db.models import Exists, F, OuterRef, QuerySet, Subquery
from django.http import Http404
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _

from accounts.models import Member, lacks_two_factor
from accounts.services import lock_members
from core.db import atomic_write
from core.errors import Conflict
from messenger import seats, unread
from messenger.inbox import deliveries
from messenger.models import Conversation, Message, Seat
from shop.orders.models import Order


def staff() -> QuerySet[Member]:
    permitted = Member.objects.with_perm(seats.SPEAKS_FOR_THE_SHOP)
    return permitted.filter(is_staff=True).exclude(lacks_two_factor())


def unanswered(member: Member) -> QuerySet[Conversation]:
    """Where a buyer waits for the shop, the longest wait first."""
    if not member.may_as_staff(seats.SPEAKS_FOR_THE_SHOP):
        return Conversation.objects.none()
    questions = Message.objects.filter(
        conversation=OuterRef("pk"), seq__gt=OuterRef("answered_seq"), deleted_at=None
    )
    asked = Conversation.objects.filter(order__isnull=False, last_seq__gt=F("answered_seq"))
    since = Subquery(questions.order_by("seq").values("sent_at")[:1])
    waiting = asked.annotate(asked_at=since).filter(asked_at__isnull=False)
    return waiting.select_related("order").order_by("asked_at")


def dismiss_question(member: Member, number: int, upto: int) -> None:
    """The buyer's messages up to this number need no answer. A later one waits again."""
    if not member.may_as_staff(seats.SPEAKS_FOR_THE_SHOP):
        raise Http404
    conversation = get_object_or_404(Conversation, order__number=number)
    _settle(conversation.pk, min(upto, conversation.last_seq))


def _settle(conversation: int, upto: int) -> None:
    Conversation.objects.filter(pk=conversation, answered_seq__lt=upto).update(answered_seq=upto)


def buyer_of(order: Order | None) -> Member | None:
    """Only one who can still read an answer."""
    return order.member if order and order.member and order.member.is_active else None


def require_buyer(order: Order | None) -> Member:
    if buyer := buyer_of(order):
        return buyer
    raise Conflict(_("This buyer has no account to read messages in. Write by email instead."))


def prepare_for_message(conversation: Conversation) -> None:
    """Locks members before it makes a seat, and seats before any inbox, as a reader does."""
    lock_members(*conversation.members.all(), *staff())
    seat_the_shop(conversation)
    list(conversation.seats.select_for_update().values_list("pk"))


def seat_the_shop(conversation: Conversation) -> None:
    """Gives those who handle orders today, and nobody else, the shop's side of a conversation."""
    for seat in conversation.seats.filter(role=Seat.Role.SHOP).exclude(member__in=staff()):
        seats.remove(conversation, seat.member)
    for member in staff().exclude(seats__conversation=conversation):
        seats.add(conversation, member, role=Seat.Role.SHOP, history=True)


def note_answer(message: Message) -> None:
    """An answer settles all before it, which also counts as read by the rest of the shop.

    For the transaction that stores the message.
    """
    shop = list(message.conversation.seats.filter(role=Seat.Role.SHOP).select_related("member"))
    colleagues = [seat for seat in shop if seat.member_id != message.sender_id]
    if len(colleagues) < len(shop):
        _settle(message.conversation_id, message.seq)
        for seat in colleagues:
            unread.mark_read(seat, message.seq)


@atomic_write
def seat_newcomers(conversation: Conversation) -> None:
    """They are delivered what the buyer has written since the shop last read or answered."""
    seats.lock(conversation)
    newcomers = list(staff().exclude(seats__conversation=conversation))
    lock_members(*newcomers)
    seen = _seen_by_the_shop(conversation)
    seat_the_shop(conversation)
    waiting = conversation.messages.filter(seq__gt=seen).order_by("seq")
    for member in newcomers:
        conversation.seats.filter(member=member).update(read_seq=seen)
        for message in waiting.exclude(deliveries__inbox=member.pk):
            deliveries.deliver(member, message)
    unread.recount(conversation.seats.filter(member__in=newcomers))


def _seen_by_the_shop(conversation: Conversation) -> int:
    buyer = conversation.seats.filter(role=Seat.Role.MEMBER).values("member")
    answers = conversation.messages.exclude(sender__in=buyer).order_by("-seq")
    marks = conversation.seats.filter(role=Seat.Role.SHOP).values_list("read_seq", flat=True)
    return max([0, *marks, *answers.values_list("seq", flat=True)[:1]])


def seat_newcomers_where_awaited() -> None:
    """Wherever nobody at the shop has read to the end."""
    seated = Seat.objects.filter(conversation=OuterRef("pk"))
    has_read = seated.filter(role=Seat.Role.SHOP, read_seq__gte=OuterRef("last_seq"))
    awaiting = Conversation.objects.filter(~Exists(has_read), order__isnull=False)
    for member in staff():
        for conversation in awaiting.exclude(Exists(seated.filter(member=member))):
            seat_newcomers(conversation)
