"""Messages have two numberings: one in their conversation, one in each recipient's inbox.

Both are given out under a row lock, so numbers commit in order and without gaps. Ids do not.
"""

from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models import Member
from core.fields import ExactCharField


class Conversation(models.Model):
    # The two members' ids, so that they have one direct conversation however they race.
    pair = ExactCharField(max_length=41, unique=True, null=True, editable=False)
    members = models.ManyToManyField(Member, through="Participant", related_name="conversations")
    last_seq = models.PositiveBigIntegerField(_("messages"), default=0)
    active_at = models.DateTimeField(_("last message"), default=timezone.now)

    class Meta:
        verbose_name = _("conversation")
        verbose_name_plural = _("conversations")

    def __str__(self) -> str:
        return _("Conversation %(number)s") % {"number": self.pk}

    def get_absolute_url(self) -> str:
        return reverse("messenger:conversation", args=[self.pk])


class Participant(models.Model):
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="participants")
    member = models.ForeignKey(Member, models.CASCADE, related_name="participations")
    read_seq = models.PositiveBigIntegerField(default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["conversation", "member"], name="one_seat_each")
        ]

    def __str__(self) -> str:
        return f"{self.member}, {self.conversation}"


class Message(models.Model):
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="messages")
    seq = models.PositiveBigIntegerField()
    # What a member was sent stays theirs when the sender's account goes.
    sender = models.ForeignKey(Member, models.SET_NULL, null=True, related_name="sent_messages")
    key_digest = ExactCharField(max_length=64)
    text = models.TextField()
    sent_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["conversation", "seq"], name="one_message_per_seq"),
            models.UniqueConstraint(fields=["sender", "key_digest"], name="one_message_per_key"),
        ]

    def __str__(self) -> str:
        return f"{self.conversation_id}/{self.seq}"


class Inbox(models.Model):
    member = models.OneToOneField(Member, models.CASCADE, primary_key=True, related_name="inbox")
    last_seq = models.PositiveBigIntegerField(_("delivered"), default=0)
    acknowledged_seq = models.PositiveBigIntegerField(_("acknowledged"), default=0)

    class Meta:
        verbose_name = _("inbox")
        verbose_name_plural = _("inboxes")

    def __str__(self) -> str:
        return str(self.member)


class Delivery(models.Model):
    inbox = models.ForeignKey(Inbox, models.CASCADE, related_name="deliveries")
    seq = models.PositiveBigIntegerField()
    message = models.ForeignKey(Message, models.CASCADE, related_name="deliveries")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["inbox", "seq"], name="one_delivery_per_seq")
        ]

    def __str__(self) -> str:
        return f"{self.inbox_id}/{self.seq}"
