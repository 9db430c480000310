"""Reading conversations, and how far each member has read."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_

from django.db.models import Count, F, Q, QuerySet
from django.shortcuts import get_object_or_404

from accounts.models import Member
from core.transactions import atomic_write
from messenger import inbox
from messenger.models import Conversation, Message, Participant


@dataclass(frozen=True)
class Summary:
    conversation: Conversation
    other: Member | None
    last: Message
    unread: int


def pair_key(one: Member, other: Member) -> str:
    return ":".join(map(str, sorted([one.pk, other.pk])))


def conversation_for(member: Member, pk: int) -> Conversation:
    return get_object_or_404(Conversation, pk=pk, members=member)


def between(one: Member, other: Member) -> Conversation | None:
    return one.conversations.filter(pair=pair_key(one, other)).first()


def other_member(conversation: Conversation, member: Member) -> Member | None:
    """None if that account has been deleted."""
    return next((other for other in conversation.members.all() if other != member), None)


def newest_first(member: Member) -> QuerySet[Conversation]:
    return member.conversations.order_by("-active_at", "-pk").prefetch_related("members")


def summaries(member: Member, conversations: Sequence[Conversation]) -> list[Summary]:
    if not conversations:
        return []
    ends = reduce(or_, (Q(conversation=c, seq=c.last_seq) for c in conversations))
    last = {message.conversation_id: message for message in Message.objects.filter(ends)}
    waiting = _unread(member).filter(conversation__in=conversations)
    unread = dict(waiting.values_list("conversation_id").annotate(Count("pk")))
    return [
        Summary(c, other_member(c, member), last[c.pk], unread.get(c.pk, 0)) for c in conversations
    ]


def unread_count(member: Member) -> int:
    return _unread(member).count()


def _unread(member: Member) -> QuerySet[Message]:
    return Message.objects.filter(
        conversation__participants__member=member,
        seq__gt=F("conversation__participants__read_seq"),
    ).exclude(sender=member)


def latest_messages(conversation: Conversation, limit: int, before: int | None) -> list[Message]:
    """Oldest first."""
    messages = conversation.messages.filter(seq__lt=before or conversation.last_seq + 1)
    return list(messages.select_related("sender").order_by("-seq")[:limit])[::-1]


def messages_after(conversation: Conversation, after: int, limit: int) -> list[Message]:
    messages = conversation.messages.filter(seq__gt=after).select_related("sender")
    return list(messages.order_by("seq")[:limit])


@atomic_write
def mark_read(member: Member, shown: Sequence[Message]) -> None:
    """Moves the member's read mark to the last of these messages, and never back."""
    if shown:
        last = shown[-1]
        seat = Participant.objects.filter(conversation=last.conversation_id, member=member)
        if seat.filter(read_seq__lt=last.seq).update(read_seq=last.seq):
            inbox.acknowledge_read(member)
