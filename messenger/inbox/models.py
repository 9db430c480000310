"""A member's inbox, and the deliveries in it.

Deliveries are numbered under the member's row lock, so the numbers commit in order and without
gaps. Ids do not, and a client that followed them would miss rows.
"""

from typing import TypedDict

from django.db import models
from django.utils.translation import gettext_lazy as _

from accounts.models import Member


class Inbox(models.Model):
    member = models.OneToOneField(Member, models.CASCADE, primary_key=True, related_name="inbox")
    last_seq = models.PositiveBigIntegerField(_("delivered"), default=0)
    acknowledged_seq = models.PositiveBigIntegerField(_("acknowledged"), default=0)
    # Goes up when a delivered message changes, so that an older copy in Redis is ignored.
    revision = models.PositiveBigIntegerField(default=0)

    class Meta:
        verbose_name = _("inbox")
        verbose_name_plural = _("inboxes")

    def __str__(self) -> str:
        return str(self.member)

    @property
    def waiting(self) -> range:
        """The numbers that are delivered and not yet acknowledged."""
        return range(self.acknowledged_seq + 1, self.last_seq + 1)


class InboxItem(TypedDict):
    """A delivery as plain values, which is how Redis stores it."""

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


class DeliveryQuerySet(models.QuerySet["Delivery"]):
    def as_items(self, limit: int) -> list[InboxItem]:
        """Oldest first."""
        rows = self.select_related("message", "notice").defer("message__search_text")
        return [delivery.as_item() for delivery in rows.order_by("seq")[:limit]]


class Delivery(models.Model):
    """One message or one notice in one member's inbox."""

    inbox = models.ForeignKey(Inbox, models.CASCADE, related_name="deliveries")
    seq = models.PositiveBigIntegerField()
    message = models.ForeignKey("Message", models.CASCADE, null=True, related_name="deliveries")
    notice = models.ForeignKey("Notice", models.CASCADE, null=True, related_name="deliveries")

    objects = DeliveryQuerySet.as_manager()

    class Meta:
        verbose_name_plural = _("deliveries")
        constraints = [
            models.UniqueConstraint(fields=["inbox", "seq"], name="one_delivery_per_seq")
        ]

    def __str__(self) -> str:
        return f"{self.inbox_id}/{self.seq}"

    def as_item(self) -> InboxItem:
        message, notice = self.message, self.notice
        source = message or notice
        assert source is not None
        return InboxItem(
            seq=self.seq,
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
