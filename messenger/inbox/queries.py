"""Reading an inbox.

SQL holds every delivery and says which are waiting. The Redis list is used only if it holds
exactly those, at the inbox's current revision. A stale or missing list therefore only costs time.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from django.conf import settings
from redis import RedisError

from accounts.models import Member
from core import db
from messenger.inbox.models import Delivery, Inbox, InboxItem
from messenger.inbox.redis_list import INBOX_LIST, Entry

# Staff with this permission take part in the conversations about orders.
ORDERS_PERMISSION = "shop.change_order"

# Raw SQL, because every send runs it (the `live` benchmark).
NUMBERS = "SELECT last_seq, acknowledged_seq, revision FROM messenger_inbox WHERE member_id = %s"


def inbox_of(member: Member) -> Inbox:
    """All zeros for a member who has had no delivery yet."""
    last, acknowledged, revision = next(iter(db.fetch(NUMBERS, member.pk)), (0, 0, 0))
    return Inbox(pk=member.pk, last_seq=last, acknowledged_seq=acknowledged, revision=revision)


def waiting_deliveries(member: Member, *, after: int = 0, limit: int = 100) -> list[InboxItem]:
    """The unacknowledged ones, oldest first."""
    inbox = inbox_of(member)
    wanted = range(max(inbox.waiting.start, after + 1), inbox.waiting.stop)
    if not wanted:
        return []
    if len(wanted) <= settings.INBOX_CAP:
        with suppress(RedisError):
            page = _page(INBOX_LIST.stored(member.pk) or [], inbox, wanted[:limit])
            page = page or _page(INBOX_LIST.rebuild([member.pk])[member.pk], inbox, wanted[:limit])
            if page:
                return page
    return stored_deliveries(member.pk, after=wanted[0] - 1, upto=wanted[-1], limit=limit)


def _page(entries: Sequence[Entry], inbox: Inbox, numbers: range) -> list[InboxItem]:
    """The items with these numbers, or nothing if any is missing or out of date."""
    page = [e.item for e in entries if e.revision == inbox.revision and e.item["seq"] in numbers]
    return page if [item["seq"] for item in page] == list(numbers) else []


def stored_deliveries(
    member: int, *, after: int, limit: int, upto: int | None = None
) -> list[InboxItem]:
    """From SQL, oldest first, whether acknowledged or not."""
    rows = Delivery.objects.filter(inbox=member, seq__gt=after)
    return (rows if upto is None else rows.filter(seq__lte=upto)).as_items(limit)


def must_hide_orders(member: Member) -> bool:
    """True for staff who may have buyers' messages in their inbox, but may not read them now.

    They may have lost the permission, or be using a token without the `staff` scope.
    """
    return member.is_staff and not member.may_as_staff(ORDERS_PERMISSION)


def items_for_client(
    member: int, items: Sequence[InboxItem], *, hide_orders: bool
) -> list[dict[str, Any]]:
    """The items as the API and the stream show them. A hidden one keeps only its numbers."""
    if hide_orders:
        about_orders = Delivery.objects.filter(
            inbox=member,
            seq__in=[item["seq"] for item in items],
            message__conversation__order__isnull=False,
        ).exclude(message__conversation__order__member=member)
        hidden = set(about_orders.values_list("seq", flat=True))
        items = [
            {**item, "sender_id": None, "text": "", "book": None} if item["seq"] in hidden else item
            for item in items
        ]
    senders = Member.objects.filter(pk__in={pk for item in items if (pk := item["sender_id"])})
    usernames: dict[int | None, str] = dict(senders.values_list("pk", "username"))
    return [with_username(item, usernames.get(item["sender_id"])) for item in items]


def with_username(item: InboxItem, username: str | None) -> dict[str, Any]:
    shown: dict[str, Any] = {**item, "sender": username}
    del shown["sender_id"]
    return shown
