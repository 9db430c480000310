"""A member's unacknowledged deliveries. SQL holds them all; a Redis list holds the latest.

The list is only ever believed for the numbers that SQL says are waiting, so one that is stale,
emptied or absent costs speed and nothing else.
"""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TypedDict

from django.conf import settings
from django.db.models import F
from django.utils.translation import gettext as _
from redis import RedisError
from redis.client import Pipeline

from accounts.models import Member
from core.connection import redis
from core.derived import Derived, Writes, change
from core.errors import Invalid
from core.transactions import after_commit, atomic_write
from messenger.models import Delivery, Inbox, Message


class Item(TypedDict):
    seq: int
    conversation: int
    sender_id: int | None  # Not the username, which may change while the item waits.
    text: str
    sent_at: str


def _numbers(member: int) -> range:
    """The numbers that are delivered and not acknowledged."""
    found = Inbox.objects.filter(pk=member).values_list("acknowledged_seq", "last_seq").first()
    acknowledged, last = found or (0, 0)
    return range(acknowledged + 1, last + 1)


def _from_sql(member: int, numbers: range, limit: int | None = None) -> list[Item]:
    if not numbers:
        return []
    deliveries = Delivery.objects.filter(inbox=member, seq__range=(numbers[0], numbers[-1]))
    return [
        Item(
            seq=delivery.seq,
            conversation=delivery.message.conversation_id,
            sender_id=delivery.message.sender_id,
            text=delivery.message.text,
            sent_at=delivery.message.sent_at.isoformat(),
        )
        for delivery in deliveries.select_related("message").order_by("seq")[:limit]
    ]


def _latest_from_sql(members: Sequence[int]) -> Mapping[int, list[Item]]:
    return {pk: _from_sql(pk, _numbers(pk)[-settings.INBOX_CAP :]) for pk in members}


class DerivedInbox(Derived[int, list[Item]]):
    """Newest at the head in Redis; oldest first here."""

    def stored(self, part: int) -> list[Item] | None:
        items = redis().lrange(self.name(part), 0, settings.INBOX_CAP)
        try:
            return [json.loads(item) for item in reversed(items)] or None
        except ValueError:
            return []

    def store(self, pipe: Pipeline, part: int, value: list[Item]) -> None:
        if value:
            pipe.lpush(self.name(part), *(json.dumps(item, ensure_ascii=False) for item in value))


LATEST = DerivedInbox("messenger:inbox:{member}", part=int, from_sql=_latest_from_sql)


def deliver(member: Member, message: Message) -> None:
    """The caller holds the member's row lock, which is what keeps the numbers in order."""
    inbox, _created = Inbox.objects.get_or_create(member=member)
    inbox.last_seq += 1
    inbox.save(update_fields=["last_seq"])
    Delivery.objects.create(inbox=inbox, seq=inbox.last_seq, message=message)
    after_commit(refresh, member.pk)


@atomic_write
def acknowledge(member: Member, upto: int) -> None:
    """Those deliveries leave the inbox. Their messages stay in their conversations."""
    last = _numbers(member.pk).stop - 1
    if upto > last:
        raise Invalid(_("The last delivery to this inbox is %(last)d.") % {"last": last})
    Inbox.objects.filter(pk=member.pk, acknowledged_seq__lt=upto).update(acknowledged_seq=upto)
    after_commit(refresh, member.pk)


def acknowledge_read(member: Member) -> None:
    """Acknowledges up to the first delivery that the member has not yet seen on a page."""
    numbers = _numbers(member.pk)
    unread = Delivery.objects.filter(
        inbox=member.pk,
        seq__gte=numbers.start,
        message__conversation__participants__member=member,
        message__conversation__participants__read_seq__lt=F("message__seq"),
    )
    first_unread = unread.order_by("seq").values_list("seq", flat=True).first()
    acknowledge(member, min(first_unread or numbers.stop, numbers.stop) - 1)


def refresh(member: int) -> None:
    """LPUSH what the list lacks, and LTRIM it to the cap or to what is unacknowledged."""
    key = LATEST.name(member)

    def plan() -> Writes:
        held = _held_numbers(key)
        kept = _numbers(member)[-settings.INBOX_CAP :]
        continues = kept.start in held and held.stop <= kept.stop
        items = _from_sql(member, range(held.stop, kept.stop) if continues else kept)
        length = len(items) + (held.stop - kept.start if continues else 0)

        def write(pipe: Pipeline) -> None:
            if not continues:
                pipe.unlink(key)
            LATEST.store(pipe, member, items)
            pipe.ltrim(key, 0, length - 1)

        return write

    change([key], plan)


def _held_numbers(key: str) -> range:
    """The numbers in the list, if they are an unbroken run."""
    with redis().pipeline() as pipe:
        pipe.llen(key)
        pipe.lindex(key, -1)
        pipe.lindex(key, 0)
        length, *ends = pipe.execute()
    if not length:
        return range(0)
    oldest, newest = (json.loads(item)["seq"] for item in ends)
    return range(oldest, newest + 1) if newest - oldest + 1 == length else range(0)


def waiting(member: Member, *, after: int = 0, limit: int = 100) -> list[Item]:
    """Oldest first. From the list if it has the whole page, and otherwise from SQL."""
    numbers = _numbers(member.pk)
    wanted = range(max(numbers.start, after + 1), numbers.stop)
    if 0 < len(wanted) <= settings.INBOX_CAP:
        with suppress(RedisError):
            latest = LATEST.stored(member.pk) or LATEST.rebuild([member.pk])[member.pk]
            page = [item for item in latest if item["seq"] in wanted[:limit]]
            if [item["seq"] for item in page] == list(wanted[:limit]):
                return page
    return _from_sql(member.pk, wanted, limit)
