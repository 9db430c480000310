"""Reading conversations: who is in them, their history, and what a block hides."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import reduce
from operator import or_
from typing import TypedDict

from django.db.models import Max, Q, QuerySet
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _

from accounts.models import Member, lacks_two_factor
from core.batches import grouped
from messenger.conversations.models import Conversation, Message, Participant
from messenger.inbox.queries import ORDERS_PERMISSION
from shop.orders.models import Order
from social.graph.models import Block
from social.graph.queries import blocked_either_way

PAGE_SIZE = 50
# A page that opens at a message shows this many before it.
CONTEXT_MESSAGES = 5
# The "Seen" label looks no further back than this, so that it never scans a long history.
SEEN_LOOK_BACK = 200


# Who is in a conversation


def participations_of(member: Member) -> QuerySet[Participant]:
    """Staff who no longer handle orders lose those conversations at once."""
    own = Participant.objects.filter(member=member).select_related("conversation")
    if member.may_as_staff(ORDERS_PERMISSION):
        return own
    return own.exclude(role=Participant.Role.SHOP)


def participant_for(member: Member, conversation: int) -> Participant:
    """Fetches and authorises: raises 404 unless the member is in the conversation."""
    participant = get_object_or_404(participations_of(member), conversation=conversation)
    participant.member = member
    return participant


def direct_participant(member: Member, other: Member) -> Participant | None:
    """The member's side of their direct conversation with `other`, if there is one."""
    identity = Conversation.direct_identity(member, other)
    return participations_of(member).filter(conversation__identity=identity).first()


def order_staff() -> QuerySet[Member]:
    """The staff who answer for the shop in conversations about orders."""
    permitted = Member.objects.with_perm(ORDERS_PERMISSION)
    return permitted.filter(is_staff=True).exclude(lacks_two_factor())


def active_buyer(order: Order | None) -> Member | None:
    """None if the order has no buyer who could read an answer."""
    return order.member if order and order.member and order.member.is_active else None


# The list of conversations


@dataclass(frozen=True)
class Summary:
    """One row of a member's list of conversations."""

    participant: Participant
    # Leaves out a club's members, who may be thousands, and the shop's staff.
    others: list[Member]
    last: Message | None

    @property
    def conversation(self) -> Conversation:
        return self.participant.conversation

    @property
    def title(self) -> str:
        names = ", ".join(map(str, self.others))
        if self.conversation.kind == Conversation.Kind.ORDER:
            return " · ".join(filter(None, [str(self.conversation), names]))
        if self.conversation.kind == Conversation.Kind.DIRECT:
            return names or _("A former member")
        return self.conversation.title or names or _("Only you")


def recent_participations(member: Member) -> QuerySet[Participant]:
    return participations_of(member).order_by("-conversation__active_at", "-conversation")


def summarise(member: Member, participations: Sequence[Participant]) -> list[Summary]:
    """Takes the same few queries for any number of conversations."""
    if not participations:
        return []
    conversations = [own.conversation for own in participations]
    rows = Participant.objects.filter(conversation__in=[c for c in conversations if not c.is_club])
    rows = rows.exclude(member=member).exclude(role=Participant.Role.SHOP)
    others = grouped(
        (row.conversation_id, row.member) for row in rows.select_related("member").order_by("pk")
    )
    is_last = reduce(or_, (Q(conversation=c.pk, seq=c.last_seq) for c in conversations))
    last = {m.conversation_id: m for m in as_seen_by(member, Message.objects.filter(is_last))}
    return [
        Summary(
            own,
            others[own.conversation_id],
            last.get(own.conversation_id) if own.first_seq <= own.conversation.last_seq else None,
        )
        for own in participations
    ]


# History


def readable_from(first_seq: int) -> Q:
    """Selects the messages that a participant with this `first_seq` may read."""
    return Q(seq__gte=first_seq) | Q(was_public=True)


def messages_before(participant: Participant, seq: int | None, limit: int) -> list[Message]:
    """The messages just before this number, or the latest ones if it is None. Oldest first."""
    last = participant.conversation.last_seq
    last = last if seq is None else min(seq - 1, last)
    if _has_gaps(participant):
        numbers = _readable_numbers(participant).filter(seq__lte=last).reverse()
        return _messages(participant, seq__in=list(numbers[:limit]))
    return _messages(participant, seq__range=(max(last - limit + 1, participant.first_seq), last))


def messages_after(participant: Participant, seq: int, limit: int) -> list[Message]:
    first, last = max(seq + 1, participant.first_seq), participant.conversation.last_seq
    if _has_gaps(participant):
        numbers = _readable_numbers(participant).filter(seq__gt=seq, seq__lte=last)
        return _messages(participant, seq__in=list(numbers[:limit]))
    return _messages(participant, seq__range=(first, min(first + limit - 1, last)))


def _oldest_readable(participant: Participant) -> int:
    oldest = _readable_numbers(participant).first() if _has_gaps(participant) else None
    return oldest or participant.first_seq


def _has_gaps(participant: Participant) -> bool:
    """True if they joined a club after a private period, whose posts their pages must skip."""
    return participant.conversation.is_club and participant.first_seq > 1


def _readable_numbers(participant: Participant) -> QuerySet[Message, int]:
    readable = participant.conversation.messages.filter(readable_from(participant.first_seq))
    return readable.order_by("seq").values_list("seq", flat=True)


def _messages(participant: Participant, **numbers: Sequence[int]) -> list[Message]:
    rows = Message.objects.filter(conversation=participant.conversation_id, **numbers)
    return as_seen_by(participant.member, rows.order_by("seq"))


@dataclass(frozen=True)
class HistoryPage:
    """The part of a conversation that one web page shows."""

    participant: Participant
    messages: list[Message]
    target: int | None = None  # The number of the message to scroll to.
    first_unread: int | None = None

    @property
    def first(self) -> int:
        return self.messages[0].seq if self.messages else self.participant.first_seq

    @property
    def last(self) -> int:
        return self.messages[-1].seq if self.messages else self.participant.first_seq - 1

    @property
    def has_earlier(self) -> bool:
        return self.first > _oldest_readable(self.participant)

    @property
    def has_later(self) -> bool:
        return self.last < self.participant.conversation.last_seq


def history_page(
    participant: Participant, *, before: int | None, after: int | None, at: int | None, latest: bool
) -> HistoryPage:
    """The first option that applies decides. With none, it opens at the first unread message."""
    last_seq, read_seq = participant.conversation.last_seq, participant.read_seq

    def around(seq: int) -> list[Message]:
        start = min(seq - 1 - CONTEXT_MESSAGES, last_seq - PAGE_SIZE)
        return messages_after(participant, start, PAGE_SIZE)

    if before and before > _oldest_readable(participant):
        return HistoryPage(participant, messages_before(participant, before, PAGE_SIZE))
    if after is not None and after < last_seq:
        return HistoryPage(participant, messages_after(participant, after, PAGE_SIZE), after + 1)
    if at is not None:
        return HistoryPage(participant, around(at), at)
    if latest or not participant.unread:
        return HistoryPage(participant, messages_before(participant, None, PAGE_SIZE))
    messages = around(read_seq + 1)
    readable = (m for m in messages if not (m.deleted_at or m.is_hidden))
    unread = (m.seq for m in readable if m.seq > read_seq and m.sender_id != participant.member_id)
    return HistoryPage(participant, messages, first_unread=next(unread, None))


class Seen(TypedDict):
    seq: int
    label: str


def seen_label(participant: Participant) -> Seen | None:
    """The "Seen" label, for the last of the member's own messages that someone else has read."""
    conversation = participant.conversation
    if conversation.is_club or not participant.has_written:
        return None
    readers = conversation.participants.exclude(pk=participant.pk)
    if conversation.kind == Conversation.Kind.ORDER:
        readers = readers.exclude(role=participant.role)
    else:
        readers = readers.exclude(member__in=blocked_either_way(participant.member))
    readers = readers.select_related("member").order_by("pk")
    upto = max((reader.read_seq for reader in readers), default=0)
    own = conversation.messages.filter(
        seq__range=(max(upto - SEEN_LOOK_BACK, participant.first_seq), upto),
        sender=participant.member_id,
        is_event=False,
        deleted_at=None,
    )
    if not (seq := own.aggregate(last=Max("seq"))["last"]):
        return None
    if conversation.kind != Conversation.Kind.GROUP:
        return Seen(seq=seq, label=_("Seen"))
    # Unicode isolates keep a right-to-left name from reordering its neighbours.
    names = [f"\u2068{r.member}\u2069" for r in readers if r.first_seq <= seq <= r.read_seq]
    label = _("Seen by %(names)s") % {"names": ", ".join(names)}
    return Seen(seq=seq, label=label) if names else None


# Blocks. In a group or club, a block hides each member's messages from the other. The exception
# is a club's moderator, who still sees the posts of members who have blocked them.


def as_seen_by(member: Member, rows: QuerySet[Message]) -> list[Message]:
    """Fetches the messages. One that a block hides keeps its number and shows nothing else."""
    messages = list(rows.select_related("sender", "conversation").defer("search_text"))
    in_groups = [m for m in messages if m.conversation.kind in Conversation.GROUP_KINDS]
    blocked_since = _blocked_since(member) if in_groups else {}
    across_block = [m for m in in_groups if m.sender_id in blocked_since]
    if not across_block:
        return messages
    as_moderator = member.participations.filter(role=Participant.Role.MODERATOR)
    moderated = set(as_moderator.values_list("conversation", flat=True))
    blocked_by_member = set(member.blocks_made.values_list("blocked", flat=True))
    for message in across_block:
        if message.conversation_id not in moderated or message.sender_id in blocked_by_member:
            message.predates_block = message.sent_at < blocked_since[message.sender_id]
            message.is_hidden, message.sender, message.text, message.book_sku = True, None, "", ""
    return messages


def _blocked_since(member: Member) -> dict[int | None, datetime]:
    """By the other member's id. If each has blocked the other, the earlier block counts."""
    blocks = Block.objects.filter(Q(blocker=member) | Q(blocked=member)).order_by("-since")
    return {
        blocked if blocker == member.pk else blocker: since
        for blocker, blocked, since in blocks.values_list("blocker", "blocked", "since")
    }


def hidden_senders(participant: Participant) -> set[int]:
    """The members whose messages this participant does not see."""
    if participant.role == Participant.Role.MODERATOR:
        return set(participant.member.blocks_made.values_list("blocked", flat=True))
    return blocked_either_way(participant.member)


def blocked_readers(sender: int, conversation: int, blocks: Collection[int]) -> set[int]:
    """The members who do not see this sender's messages.

    `blocks` are the members with a block to or from the sender. If there are none, no query runs.
    """
    if not blocks:
        return set()
    moderators = Participant.objects.filter(
        conversation=conversation, member__in=blocks, role=Participant.Role.MODERATOR
    )
    exempt = moderators.exclude(member__blocks_made__blocked=sender)
    return set(blocks).difference(exempt.values_list("member", flat=True))
