"""The conversation about an order, between its buyer and all staff who handle orders."""

from django.db.models import Exists, F, OuterRef, Q, QuerySet, Subquery
from django.http import Http404
from django.shortcuts import get_object_or_404

from accounts import services as accounts_services
from accounts.models import Member
from core.db import atomic_write
from core.errors import Refusal
from messenger.conversations import queries, services, unread
from messenger.conversations.models import Conversation, Message, Participant
from messenger.conversations.services import Draft
from messenger.inbox.models import Delivery
from messenger.inbox.queries import ORDERS_PERMISSION
from messenger.inbox.services import deliver_to
from shop.orders.models import Order


def order_for(member: Member, number: int) -> Order:
    """The member's own order, or any order for staff who handle orders."""
    if member.may_as_staff(ORDERS_PERMISSION):
        return get_object_or_404(Order, number=number)
    return get_object_or_404(Order, number=number, member=member)


def open_order_conversation(member: Member, order: Order) -> Participant | None:
    """None until someone has written. Staff who were appointed since then are added now."""
    conversation = Conversation.objects.filter(order=order).first()
    if conversation is None:
        return None
    if not conversation.participants.filter(member=member).exists():
        _add_new_staff(conversation)
    return queries.participant_for(member, conversation.pk)


def write_about_order(sender: Member, order: Order, draft: Draft) -> Message:
    """Either side may write first. A retry succeeds even if the buyer has gone."""
    try:
        services.check_draft(sender, draft)
        return _write_about_order(sender, order, draft)
    except (Http404, Refusal):
        if earlier := services.find_retried(sender, draft, Q(conversation__order=order)):
            return earlier
        raise


@atomic_write
def _write_about_order(sender: Member, order: Order, draft: Draft) -> Message:
    buyer = services.require_buyer(order)
    conversation, is_new = Conversation.objects.select_for_update().get_or_create(
        identity=f"order:{order.number}",
        defaults={"kind": Conversation.Kind.ORDER, "order": order, "title": str(order)},
    )
    # Inserting a participant takes a shared lock on its member. Two buyers who each held one on
    # the staff would deadlock, so the exclusive locks come first.
    accounts_services.lock_members(buyer, *queries.order_staff())
    if is_new:
        services.add_participant(conversation, buyer, history=True)
    return services.write_to_participants(conversation, sender, draft)


def unanswered_questions(member: Member) -> QuerySet[Conversation]:
    """The conversations in which a buyer is waiting for the shop, longest wait first."""
    if not member.may_as_staff(ORDERS_PERMISSION):
        return Conversation.objects.none()
    questions = Message.objects.filter(
        conversation=OuterRef("pk"), seq__gt=OuterRef("answered_seq"), deleted_at=None
    )
    asked = Conversation.objects.filter(order__isnull=False, last_seq__gt=F("answered_seq"))
    since = Subquery(questions.order_by("seq").values("sent_at")[:1])
    waiting = asked.annotate(asked_at=since).filter(asked_at__isnull=False)
    return waiting.select_related("order").order_by("asked_at")


def dismiss_question(member: Member, number: int, upto: int) -> None:
    """Marks the buyer's messages up to `upto` as needing no answer."""
    if not member.may_as_staff(ORDERS_PERMISSION):
        raise Http404
    conversation = get_object_or_404(Conversation, order__number=number)
    services.mark_answered(conversation.pk, min(upto, conversation.last_seq))


def deliver_questions_to_new_staff() -> None:
    """Adds new staff to every conversation that nobody at the shop has read to the end."""
    participants = Participant.objects.filter(conversation=OuterRef("pk"))
    has_read = participants.filter(role=Participant.Role.SHOP, read_seq__gte=OuterRef("last_seq"))
    waiting = Conversation.objects.filter(~Exists(has_read), order__isnull=False)
    for member in queries.order_staff():
        for conversation in waiting.exclude(Exists(participants.filter(member=member))):
            _add_new_staff(conversation)


@atomic_write
def _add_new_staff(conversation: Conversation) -> None:
    """They are delivered what the buyer has written since the shop last read or answered."""
    services.lock_conversation(conversation)
    newcomers = list(queries.order_staff().exclude(participations__conversation=conversation))
    accounts_services.lock_members(*newcomers)
    seen = _last_seen_by_shop(conversation)
    services.sync_order_staff(conversation)
    waiting = conversation.messages.filter(seq__gt=seen).order_by("seq")
    for member in newcomers:
        conversation.participants.filter(member=member).update(read_seq=seen)
        for message in waiting.exclude(deliveries__inbox=member.pk):
            deliver_to(member, Delivery(message=message))
    unread.recount_unread(conversation.participants.filter(member__in=newcomers))


def _last_seen_by_shop(conversation: Conversation) -> int:
    buyer = conversation.participants.filter(role=Participant.Role.MEMBER).values("member")
    answers = conversation.messages.exclude(sender__in=buyer).order_by("-seq")
    staff = conversation.participants.filter(role=Participant.Role.SHOP)
    read_marks = staff.values_list("read_seq", flat=True)
    return max([0, *read_marks, *answers.values_list("seq", flat=True)[:1]])
