"""Conversations, their participants and messages, and members' message settings.

Messages are numbered under their conversation's row lock, so the numbers commit in order and
without gaps. Ids do not, and a client that followed them would miss rows.
"""

from typing import Any

from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models import Member
from core.db import ExactCharField
from shop.catalogue.models import Book
from shop.orders.models import Order


class Conversation(models.Model):
    class Kind(models.TextChoices):
        DIRECT = "direct", _("Direct")
        GROUP = "group", _("Group")
        ORDER = "order", _("About an order")
        CLUB = "club", _("Book club")
        # It has no participants, so is in nobody's inbox, list, search or mail.
        COMMENTS = "comments", _("Comments on a book")

    # In these kinds, a block hides two members' messages from each other.
    GROUP_KINDS = (Kind.GROUP, Kind.CLUB)

    kind = models.CharField(_("kind"), max_length=10, choices=Kind, default=Kind.DIRECT)
    # A unique key, such as "direct:3:7", so that racing first messages share one conversation.
    identity = ExactCharField(max_length=80, unique=True, null=True, editable=False)
    title = models.CharField(_("title"), max_length=100, blank=True)
    # In a group: the number of the message that set the title.
    title_seq = models.PositiveBigIntegerField(default=1, db_default=1)
    # About an order: the shop has answered or dismissed the messages up to this number.
    answered_seq = models.PositiveBigIntegerField(default=0, db_default=0)
    order = models.OneToOneField(Order, models.CASCADE, null=True, related_name="conversation")
    # Comments go with their book, and with their club if they are for one.
    book = models.ForeignKey(Book, models.CASCADE, null=True, related_name="+")
    parent = models.ForeignKey("self", models.CASCADE, null=True, related_name="+")
    members = models.ManyToManyField(Member, through="Participant", related_name="conversations")
    last_seq = models.PositiveBigIntegerField(_("messages"), default=0)
    active_at = models.DateTimeField(_("last message"), default=timezone.now)

    class Meta:
        verbose_name = _("conversation")
        verbose_name_plural = _("conversations")

    def __str__(self) -> str:
        """The admin shows this, so it leaves out a group's title, which is private."""
        title = "" if self.kind == self.Kind.GROUP else self.title
        return title or _("Conversation %(number)s") % {"number": self.pk}

    def get_absolute_url(self) -> str:
        return reverse("messenger:conversation", args=[self.pk])

    @property
    def is_club(self) -> bool:
        return self.kind == self.Kind.CLUB

    @staticmethod
    def direct_identity(one: Member, other: Member) -> str:
        return "direct:{}:{}".format(*sorted([one.pk, other.pk]))


class Participant(models.Model):
    """A member of a conversation. This row is what gives them access to it."""

    class Role(models.TextChoices):
        MEMBER = "member", _("Member")
        MODERATOR = "moderator", _("Moderator")
        SHOP = "shop", _("For the shop")

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="participants")
    member = models.ForeignKey(Member, models.CASCADE, related_name="participations")
    role = models.CharField(max_length=10, choices=Role, default=Role.MEMBER)
    # A newcomer does not see a group's earlier messages, nor those of a club while it was private.
    first_seq = models.PositiveBigIntegerField(default=1)
    # The read mark: the member has read the messages up to this number.
    read_seq = models.PositiveBigIntegerField(default=0)
    # How many messages after the read mark are the member's own, deleted, or hidden by a block.
    # With this stored, the unread count is a subtraction.
    skipped_count = models.PositiveBigIntegerField(default=0)
    has_written = models.BooleanField(default=False)
    is_muted = models.BooleanField(default=False)
    joined_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["conversation", "member"], name="one_participant_each")
        ]

    def __str__(self) -> str:
        return f"{self.member}, {self.conversation}"

    @property
    def unread(self) -> int:
        return self.conversation.last_seq - self.read_seq - self.skipped_count

    def may_delete(self, message: "Message") -> bool:
        moderates = self.conversation.is_club and self.role == self.Role.MODERATOR
        is_own = message.sender_id == self.member_id
        return (is_own or moderates) and not message.is_event and not message.deleted_at


class Message(models.Model):
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="messages")
    seq = models.PositiveBigIntegerField()
    # Recipients keep a message when its sender's account is deleted.
    sender = models.ForeignKey(Member, models.SET_NULL, null=True, related_name="sent_messages")
    key_digest = ExactCharField(max_length=64)
    text = models.TextField()
    search_text = models.TextField()
    # Not a foreign key, because deleting a book must not change what people sent.
    book_sku = ExactCharField(max_length=64, blank=True)
    # An event describes what its sender did, such as adding someone to a group.
    is_event = models.BooleanField(default=False)
    sent_at = models.DateTimeField(default=timezone.now)
    # Posted in a club while it was open. This is set when the club becomes private.
    was_public = models.BooleanField(default=False, db_default=False)
    # The row stays, empty, so that the numbers have no gap and a retry does not send it again.
    deleted_at = models.DateTimeField(null=True)

    # Set for one reader by `queries.as_seen_by`.
    is_hidden = False
    predates_block = False  # The reader may have seen it before the block, so may report it.

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["conversation", "seq"], name="one_message_per_seq"),
            models.UniqueConstraint(fields=["sender", "key_digest"], name="one_message_per_key"),
        ]
        indexes = [models.Index(fields=["conversation", "deleted_at"], name="deleted_messages")]

    def __str__(self) -> str:
        return f"{self.conversation_id}/{self.seq}"

    def as_dict(self) -> dict[str, Any]:
        """As the API and the stream show it."""
        return {
            "conversation": self.conversation_id,
            "seq": self.seq,
            "sender": self.sender.username if self.sender else None,
            "text": self.text,
            "book": self.book_sku or None,
            "is_event": self.is_event,
            "is_deleted": self.deleted_at is not None,
            "is_hidden": self.is_hidden,
            "sent_at": self.sent_at.isoformat(),
        }


class Departure(models.Model):
    """Records that a member left a group or was removed, which limits who may add them again."""

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="departures")
    member = models.ForeignKey(Member, models.CASCADE, related_name="departures")
    was_removed = models.BooleanField(default=False)

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(fields=["conversation", "member"], name="one_departure_each")
        ]

    def __str__(self) -> str:
        return f"{self.member}, {self.conversation}"


class Preferences(models.Model):
    """A member's message settings. The row exists only once they have changed something."""

    class Accepts(models.TextChoices):
        ANYONE = "anyone", _("Anyone")
        FOLLOWED = "followed", _("People I follow")
        NOBODY = "nobody", _("Nobody new")

    member = models.OneToOneField(
        Member, models.CASCADE, primary_key=True, related_name="message_preferences"
    )
    accepts = models.CharField(
        _("who may write to me"), max_length=10, choices=Accepts, default=Accepts.ANYONE
    )
    mails_unread = models.BooleanField(_("email me about unread messages"), default=True)

    class Meta:
        verbose_name_plural = _("preferences")

    def __str__(self) -> str:
        return str(self.member)

    @classmethod
    def of(cls, member: Member) -> "Preferences":
        return cls.objects.filter(pk=member.pk).first() or cls(member=member)


class StrangerContact(models.Model):
    """A member wrote to a stranger, or added one to a group. It counts towards a daily limit."""

    sender = models.ForeignKey(Member, models.CASCADE, related_name="stranger_contacts")
    # Not a foreign key, so that it still counts after the stranger's account is deleted.
    stranger_id = models.PositiveBigIntegerField()
    made_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.sender_id} → {self.stranger_id}"


class Reminder(models.Model):
    """When a member was last mailed about unread messages, and when the next mail is due."""

    member = models.OneToOneField(Member, models.CASCADE, primary_key=True, related_name="+")
    # Deliveries up to this number in the member's inbox were mailed or skipped for good.
    handled_seq = models.PositiveBigIntegerField(default=0)
    mailed_at = models.DateTimeField(null=True)
    # Empty while no message is known to be unread.
    due_at = models.DateTimeField(null=True, db_index=True)

    def __str__(self) -> str:
        return str(self.member)


class ReminderCursor(models.Model):
    """One row: how far the deliveries have been searched for messages that stay unread.

    Ids commit out of order, so it moves only past deliveries older than any open transaction.
    """

    last_id = models.PositiveBigIntegerField(default=0)

    def __str__(self) -> str:
        return str(self.last_id)
