"""Writes to an inbox: delivering and acknowledging."""

from collections.abc import Collection

from django.db.models import Exists, F, OuterRef, Q
from django.utils.translation import gettext as _

from accounts.models import Member
from core import db
from core.db import after_commit, atomic_write
from core.errors import Invalid
from messenger.inbox import redis_list
from messenger.inbox.models import Delivery, Inbox, InboxItem
from messenger.inbox.queries import inbox_of, with_username
from messenger.pubsub import publish_to_member

# Raw SQL, because every send runs these (the `live` benchmark).
NEXT_NUMBER = "UPDATE messenger_inbox SET last_seq = last_seq + 1 WHERE member_id = %s"
INSERT_DELIVERY = """
    INSERT INTO messenger_delivery (inbox_id, seq, message_id, notice_id) VALUES (%s, %s, %s, %s)"""


def deliver_to(member: Member, delivery: Delivery) -> None:
    """Numbers and saves a new `Delivery(message=...)` or `Delivery(notice=...)`.

    The caller holds the member's row lock, which keeps the numbers in order.
    """
    if not db.execute(NEXT_NUMBER, member.pk):
        Inbox.objects.create(member=member, last_seq=1)
    inbox = inbox_of(member)
    delivery.seq = inbox.last_seq
    db.execute(INSERT_DELIVERY, inbox.pk, delivery.seq, delivery.message_id, delivery.notice_id)
    sender = delivery.message.sender if delivery.message else None
    after_commit(_publish_delivery, inbox, delivery.as_item(), sender.username if sender else None)


def _publish_delivery(inbox: Inbox, item: InboxItem, sender: str | None) -> None:
    publish_to_member(inbox.pk, "delivery", with_username(item, sender))
    redis_list.push(inbox, item)


def invalidate_inboxes(members: Collection[int]) -> None:
    """Call this when something delivered to these members has changed or been deleted."""
    Inbox.objects.filter(pk__in=members).update(revision=F("revision") + 1)
    after_commit(redis_list.INBOX_LIST.forget, members)


@atomic_write
def acknowledge(member: Member, upto: int) -> None:
    """Takes deliveries out of the inbox. Their messages stay in their conversations."""
    last = inbox_of(member).last_seq
    if upto > last:
        raise Invalid(_("The last delivery to this inbox is %(last)d.") % {"last": last})
    if Inbox.objects.filter(pk=member.pk, acknowledged_seq__lt=upto).update(acknowledged_seq=upto):
        after_commit(redis_list.drain, member.pk, upto)


def acknowledge_read(member: Member) -> None:
    """Acknowledges everything before the first delivery that the member has not read."""
    if not (waiting := inbox_of(member).waiting):
        return
    past_read_mark = member.participations.filter(
        conversation=OuterRef("message__conversation"), read_seq__lt=OuterRef("message__seq")
    )
    unread = Delivery.objects.filter(
        Q(notice__is_read=False) | Q(Exists(past_read_mark), message__deleted_at=None),
        inbox=member.pk,
        seq__range=(waiting[0], waiting[-1]),
    )
    first = unread.order_by("seq").values_list("seq", flat=True).first()
    acknowledge(member, (first or waiting.stop) - 1)
