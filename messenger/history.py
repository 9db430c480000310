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
    crossing = [message for message in among_many if message.sender_id in estranged]
    overseen = _overseen(member, crossing) if crossing else []
    for message in crossing:
        if message not in overseen:
            message.is_hidden, message.sender, message.text, message.book_sku = True, None, "", ""
    return messages


def _overseen(member: Member, messages: list[Message]) -> list[Message]:
    """Blocking a club's moderator does not take one's posts out of their sight."""
    clubs = set(
        member.seats.filter(role=Seat.Role.MODERATOR).values_list("conversation", flat=True)
    )
    blocked = set(member.blocks_made.values_list("blocked", flat=True))
    return [m for m in messages if m.conversation_id in clubs and m.sender_id not in blocked]
