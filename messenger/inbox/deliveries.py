"""A member's deliveries. SQL holds them all, and says which are waiting.

The list in Redis is believed only for those numbers, at the inbox's present revision. So one that
is stale, emptied or absent costs speed and nothing else.
"""

from collections.abc import Collection, Sequence
from contextlib import suppress

from django.conf import settings
from django.db.models import F
from django.utils.translation import gettext as _
from redis import RedisError

from accounts.models import Member
from core import db
from core.db import after_commit, atomic_write
from core.errors import Invalid
from messenger.inbox import items, latest
from messenger.inbox.items import Item
from messenger.inbox.latest import LATEST, Entry
from messenger.live import publishing
from messenger.models import Delivery, Inbox, Message, Notice

NUMBERS = "SELECT last_seq, acknowledged_seq, revision FROM messenger_inbox WHERE member_id = %s"
TAKE_NUMBER = "UPDATE messenger_inbox SET last_seq = last_seq + 1 WHERE member_id = %s"
DELIVER = """
    INSERT INTO messenger_delivery (inbox_id, seq, message_id, notice_id) VALUES (%s, %s, %s, %s)"""


def inbox_of(member: Member) -> Inbox:
    last, acknowledged, revision = next(iter(db.fetch(NUMBERS, member.pk)), (0, 0, 0))
    return Inbox(pk=member.pk, last_seq=last, acknowledged_seq=acknowledged, revision=revision)


def deliver(member: Member, what: Message | Notice) -> None:
    """The caller holds the member's row lock, which is what keeps the numbers in order."""
    if not db.execute(TAKE_NUMBER, member.pk):
        Inbox.objects.create(member=member, last_seq=1)
    inbox = inbox_of(member)
    message, notice = (what, None) if isinstance(what, Message) else (None, what)
    delivery = Delivery(seq=inbox.last_seq, message=message, notice=notice)
    db.execute(DELIVER, inbox.pk, delivery.seq, delivery.message_id, delivery.notice_id)
    sender = message.sender.username if message and message.sender else None
    after_commit(_announce, inbox, items.item_of(delivery), sender)


def _announce(inbox: Inbox, item: Item, sender: str | None) -> None:
    publishing.to_member(inbox.pk, "delivery", items.with_sender(item, sender))
    latest.push(inbox, item)


def revise(members: Collection[int]) -> None:
    """Something that was delivered to these members has changed, or gone."""
    Inbox.objects.filter(pk__in=members).update(revision=F("revision") + 1)
    after_commit(LATEST.forget, members)


@atomic_write
def acknowledge(member: Member, upto: int) -> None:
    """Those deliveries leave the inbox. Their messages stay in their conversations."""
    last = inbox_of(member).last_seq
    if upto > last:
        raise Invalid(_("The last delivery to this inbox is %(last)d.") % {"last": last})
    if Inbox.objects.filter(pk=member.pk, acknowledged_seq__lt=upto).update(acknowledged_seq=upto):
        after_commit(latest.drain, member.pk, upto)


def waiting(member: Member, *, after: int = 0, limit: int = 100) -> list[Item]:
    """Unacknowledged, oldest first. From the list if it has them all, and otherwise from SQL."""
    inbox = inbox_of(member)
    wanted = range(max(inbox.waiting.start, after + 1), inbox.waiting.stop)
    if not wanted:
        return []
    if len(wanted) <= settings.INBOX_CAP:
        with suppress(RedisError):
            page = _page(LATEST.stored(member.pk) or [], inbox, wanted[:limit])
            if page := page or _page(LATEST.rebuild([member.pk])[member.pk], inbox, wanted[:limit]):
                return page
    return items.from_sql(member.pk, after=wanted[0] - 1, upto=wanted[-1], limit=limit)


def _page(entries: Sequence[Entry], inbox: Inbox, numbers: range) -> list[Item]:
    """Every one of these numbers, or nothing."""
    page = [e.item for e in entries if e.revision == inbox.revision and e.item["seq"] in numbers]
    return page if [item["seq"] for item in page] == list(numbers) else []
