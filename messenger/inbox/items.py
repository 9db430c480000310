"""A delivery as plain values: what Redis keeps, the API answers and the stream sends."""

from collections.abc import Sequence
from typing import Any, TypedDict

from accounts.models import Member
from messenger.models import Conversation, Delivery, Message


class Item(TypedDict):
    seq: int
    kind: str  # "message", or the kind of notice.
    conversation: int | None
    conversation_seq: int | None
    sender_id: int | None  # Not the username, which may change while the item waits.
    text: str
    book: str | None
    url: str | None
    is_deleted: bool
    sent_at: str


def item_of(delivery: Delivery) -> Item:
    message, notice = delivery.message, delivery.notice
    source = message or notice
    assert source is not None
    return Item(
        seq=delivery.seq,
        kind=notice.kind if notice else "message",
        conversation=message.conversation_id if message else None,
        conversation_seq=message.seq if message else None,
        sender_id=message.sender_id if message else None,
        text=source.text,
        book=message.book_sku or None if message else None,
        url=notice.url or None if notice else None,
        is_deleted=message.deleted_at is not None if message else not source.text,
        sent_at=source.sent_at.isoformat(),
    )


def from_sql(member: int, *, after: int, limit: int, upto: int | None = None) -> list[Item]:
    """Oldest first, acknowledged or not."""
    rows = Delivery.objects.filter(inbox=member, seq__gt=after).select_related("message", "notice")
    rows = rows if upto is None else rows.filter(seq__lte=upto)
    return [item_of(row) for row in rows.defer("message__search_text").order_by("seq")[:limit]]


def with_sender(item: Item, username: str | None) -> dict[str, Any]:
    shown: dict[str, Any] = {**item, "sender": username}
    del shown["sender_id"]
    return shown


def with_senders(items: Sequence[Item]) -> list[dict[str, Any]]:
    senders = Member.objects.filter(pk__in={pk for item in items if (pk := item["sender_id"])})
    names: dict[int | None, str] = dict(senders.values_list("pk", "username"))
    return [with_sender(item, names.get(item["sender_id"])) for item in items]


def without_buyers_words(member: int, items: Sequence[Item]) -> list[Item]:
    """What is about other people's orders keeps its number, and shows nothing else."""
    ids = {pk for item in items if (pk := item["conversation"])}
    about_orders = Conversation.objects.filter(pk__in=ids, kind=Conversation.Kind.ORDER)
    hidden = set(about_orders.exclude(order__member=member).values_list("pk", flat=True))
    return [
        {**item, "sender_id": None, "text": "", "book": None}
        if item["conversation"] in hidden
        else item
        for item in items
    ]


def described(message: Message) -> dict[str, Any]:
    """A message by its conversation's numbering."""
    return {
        "conversation": message.conversation_id,
        "seq": message.seq,
        "sender": message.sender.username if message.sender else None,
        "text": message.text,
        "book": message.book_sku or None,
        "is_event": message.is_event,
        "is_deleted": message.deleted_at is not None,
        "is_hidden": message.is_hidden,
        "sent_at": message.sent_at.isoformat(),
    }
