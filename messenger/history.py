"""Reading a conversation, page by page."""

from collections.abc import Sequence
from datetime import datetime

from django.db.models import Q, QuerySet

from accounts.models import Member
from messenger.models import Conversation, Message, Seat
from social.models import Block

AMONG_MANY = {Conversation.Kind.GROUP, Conversation.Kind.CLUB}


def readable_from(first_seq: int) -> Q:
    """The messages that are open to a seat with this `first_seq`."""
    return Q(seq__gte=first_seq) | Q(was_public=True)


def oldest(seat: Seat) -> int:
    """The first number that the member can read."""
    return (_has_gaps(seat) and _numbers(seat).first()) or seat.first_seq


def before(seat: Seat, seq: int | None, limit: int) -> list[Message]:
    """The page that ends before this number, or else the latest. Oldest first."""
    last = seat.conversation.last_seq if seq is None else min(seq - 1, seat.conversation.last_seq)
    if _has_gaps(seat):
        return _page(seat, seq__in=list(_numbers(seat).filter(seq__lte=last).reverse()[:limit]))
    return _page(seat, seq__range=(max(last - limit + 1, seat.first_seq), last))


def after(seat: Seat, seq: int, limit: int) -> list[Message]:
    first, last = max(seq + 1, seat.first_seq), seat.conversation.last_seq
    if _has_gaps(seat):
        return _page(seat, seq__in=list(_numbers(seat).filter(seq__gt=seq, seq__lte=last)[:limit]))
    return _page(seat, seq__range=(first, min(first + limit - 1, last)))


def _has_gaps(seat: Seat) -> bool:
    """Whether they joined a club after a private stretch, which their pages must skip."""
    return seat.conversation.is_club and seat.first_seq > 1


def _numbers(seat: Seat) -> QuerySet[Message, int]:
    readable = seat.conversation.messages.filter(readable_from(seat.first_seq))
    return readable.order_by("seq").values_list("seq", flat=True)


def _page(seat: Seat, **numbers: Sequence[int]) -> list[Message]:
    rows = Message.objects.filter(conversation=seat.conversation_id, **numbers)
    return as_seen_by(seat.member, rows.order_by("seq"))


def as_seen_by(member: Member, rows: QuerySet[Message]) -> list[Message]:
    """In groups and clubs, what crosses a block keeps its number and shows nothing else."""
    messages = list(rows.select_related("sender", "conversation").defer("search_text"))
    among_many = [message for message in messages if message.conversation.kind in AMONG_MANY]
    since = _estranged_since(member) if among_many else {}
    crossing = [message for message in among_many if message.sender_id in since]
    overseen = _overseen(member, crossing) if crossing else []
    for message in crossing:
        if message not in overseen:
            message.predates_block = message.sent_at < since[message.sender_id]
            message.is_hidden, message.sender, message.text, message.book_sku = True, None, "", ""
    return messages


def _estranged_since(member: Member) -> dict[int | None, datetime]:
    """If each has blocked the other, the earlier block counts."""
    blocks = Block.objects.filter(Q(blocker=member) | Q(blocked=member)).order_by("-since")
    return {
        blocked if blocker == member.pk else blocker: since
        for blocker, blocked, since in blocks.values_list("blocker", "blocked", "since")
    }


def _overseen(member: Member, messages: list[Message]) -> list[Message]:
    """Blocking a club's moderator does not take one's posts out of their sight."""
    clubs = set(
        member.seats.filter(role=Seat.Role.MODERATOR).values_list("conversation", flat=True)
    )
    blocked = set(member.blocks_made.values_list("blocked", flat=True))
    return [m for m in messages if m.conversation_id in clubs and m.sender_id not in blocked]
