"""Reading a conversation, page by page. Every page is one range of an index."""

from django.db.models import QuerySet

from accounts.models import Member
from messenger.models import Conversation, Message, Seat
from social import graph

AMONG_MANY = {Conversation.Kind.GROUP, Conversation.Kind.CLUB}


def before(seat: Seat, seq: int | None, limit: int) -> list[Message]:
    """The page that ends before this number, or else the latest. Oldest first."""
    last = seat.conversation.last_seq if seq is None else min(seq - 1, seat.conversation.last_seq)
    return _between(seat, last - limit + 1, last)


def after(seat: Seat, seq: int, limit: int) -> list[Message]:
    first = max(seq + 1, seat.first_seq)
    return _between(seat, first, min(first + limit - 1, seat.conversation.last_seq))


def _between(seat: Seat, first: int, last: int) -> list[Message]:
    numbers = max(first, seat.first_seq), last
    rows = Message.objects.filter(conversation=seat.conversation_id, seq__range=numbers)
    return as_seen_by(seat.member, rows.order_by("seq"))


def as_seen_by(member: Member, rows: QuerySet[Message]) -> list[Message]:
    """In groups and clubs, what crosses a block keeps its number and shows nothing else."""
    messages = list(rows.select_related("sender", "conversation").defer("search_text"))
    among_many = [message for message in messages if message.conversation.kind in AMONG_MANY]
    estranged = graph.estranged_from(member) if among_many else set()
    for message in among_many:
        if message.sender_id in estranged:
            message.is_hidden, message.sender, message.text, message.book_sku = True, None, "", ""
    return messages
