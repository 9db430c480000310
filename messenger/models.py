"""Messages have two numberings: one in their conversation, one in each recipient's inbox.

Both are given out under a row lock, so numbers commit in order and without gaps. Ids do not.
"""

from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models import Member
from core.db import ExactCharField
from shop.models import Order


class Conversation(models.Model):
    class Kind(models.TextChoices):
        DIRECT = "direct", _("Direct")
        GROUP = "group", _("Group")
        ORDER = "order", _("About an order")
        CLUB = "club", _("Book club")

    kind = models.CharField(_("kind"), max_length=10, choices=Kind, default=Kind.DIRECT)
    # What makes it the only one of its kind, however its makers race: two members' ids, say.
    identity = ExactCharField(max_length=80, unique=True, null=True, editable=False)
    title = models.CharField(_("title"), max_length=100, blank=True)
    # The number of the message that gave a group its name.
    named_in = models.PositiveBigIntegerField(default=1, db_default=1)
    # About an order: the shop has answered or dismissed the messages up to this number.
    answered_seq = models.PositiveBigIntegerField(default=0, db_default=0)
    order = models.OneToOneField(Order, models.CASCADE, null=True, related_name="conversation")
    members = models.ManyToManyField(Member, through="Seat", related_name="conversations")
    last_seq = models.PositiveBigIntegerField(_("messages"), default=0)
    active_at = models.DateTimeField(_("last message"), default=timezone.now)

    class Meta:
        verbose_name = _("conversation")
        verbose_name_plural = _("conversations")

    def __str__(self) -> str:
        """For the admin too, so without a group's name, which its members wrote to each other."""
        title = "" if self.kind == self.Kind.GROUP else self.title
        return title or _("Conversation %(number)s") % {"number": self.pk}

    def get_absolute_url(self) -> str:
        return reverse("messenger:conversation", args=[self.pk])

    @property
    def is_club(self) -> bool:
        return self.kind == self.Kind.CLUB


class Seat(models.Model):
    """A member's place in a conversation, and all that gives them access to it."""

    class Role(models.TextChoices):
        MEMBER = "member", _("Member")
        MODERATOR = "moderator", _("Moderator")
        SHOP = "shop", _("For the shop")

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="seats")
    member = models.ForeignKey(Member, models.CASCADE, related_name="seats")
    role = models.CharField(max_length=10, choices=Role, default=Role.MEMBER)
    # A newcomer does not see what was said before in a group, nor in a club while it was private.
    first_seq = models.PositiveBigIntegerField(default=1)
    read_seq = models.PositiveBigIntegerField(default=0)
    # The messages past the read mark that are the member's own, deleted, or hidden from them by a
    # block, so that counting the unread is a subtraction.
    own_unread = models.PositiveBigIntegerField(default=0)
    has_written = models.BooleanField(default=False)
    is_muted = models.BooleanField(default=False)
    joined_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["conversation", "member"], name="one_seat_each")
        ]

    def __str__(self) -> str:
        return f"{self.member}, {self.conversation}"

    @property
    def unread(self) -> int:
        return self.conversation.last_seq - self.read_seq - self.own_unread


class Departure(models.Model):
    """Someone who was in a group, and is not to be put back by just anyone."""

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


class Message(models.Model):
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="messages")
    seq = models.PositiveBigIntegerField()
    # What a member was sent stays theirs when the sender's account goes.
    sender = models.ForeignKey(Member, models.SET_NULL, null=True, related_name="sent_messages")
    key_digest = ExactCharField(max_length=64)
    text = models.TextField()
    search_text = models.TextField()
    # Not a foreign key: deleting a book must not rewrite what people sent.
    book_sku = ExactCharField(max_length=64, blank=True)
    # Says what its sender did, such as adding someone, rather than what they wrote.
    is_event = models.BooleanField(default=False)
    sent_at = models.DateTimeField(default=timezone.now)
    # Posted in a club while it was open. Set when the club turns private.
    was_public = models.BooleanField(default=False, db_default=False)
    # The row stays, empty, so that the numbers have no gap and a retry does not send it again.
    deleted_at = models.DateTimeField(null=True)

    is_hidden = False  # From one reader, by a block. See `history.as_seen_by`.
    predates_block = False  # They may have read it before it was hidden, so they may report it.

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["conversation", "seq"], name="one_message_per_seq"),
            models.UniqueConstraint(fields=["sender", "key_digest"], name="one_message_per_key"),
        ]
        indexes = [models.Index(fields=["conversation", "deleted_at"], name="deleted_messages")]

    def __str__(self) -> str:
        return f"{self.conversation_id}/{self.seq}"


class Notice(models.Model):
    """Something the site tells one member."""

    member = models.ForeignKey(Member, models.CASCADE, related_name="notices")
    key_digest = ExactCharField(max_length=64)
    kind = models.CharField(max_length=20)
    # Whom it names. When they are deleted it is emptied, and keeps its place in the inbox.
    about = models.ForeignKey(Member, models.SET_NULL, null=True, related_name="+")
    text = models.CharField(max_length=700)
    url = models.CharField(max_length=1000)
    sent_at = models.DateTimeField(default=timezone.now)
    is_read = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["member", "key_digest"], name="one_notice_per_key")
        ]
        indexes = [models.Index(fields=["member", "is_read"], name="unread_notices")]

    def __str__(self) -> str:
        return self.text


class Inbox(models.Model):
    member = models.OneToOneField(Member, models.CASCADE, primary_key=True, related_name="inbox")
    last_seq = models.PositiveBigIntegerField(_("delivered"), default=0)
    acknowledged_seq = models.PositiveBigIntegerField(_("acknowledged"), default=0)
    # Raised when a delivered message changes, so that an older copy in Redis is not believed.
    revision = models.PositiveBigIntegerField(default=0)

    class Meta:
        verbose_name = _("inbox")
        verbose_name_plural = _("inboxes")

    def __str__(self) -> str:
        return str(self.member)

    @property
    def waiting(self) -> range:
        """The numbers that are delivered and not acknowledged."""
        return range(self.acknowledged_seq + 1, self.last_seq + 1)


class Delivery(models.Model):
    """Of a message, or of a notice."""

    inbox = models.ForeignKey(Inbox, models.CASCADE, related_name="deliveries")
    seq = models.PositiveBigIntegerField()
    message = models.ForeignKey(Message, models.CASCADE, null=True, related_name="deliveries")
    notice = models.ForeignKey(Notice, models.CASCADE, null=True, related_name="deliveries")

    class Meta:
        verbose_name_plural = _("deliveries")
        constraints = [
            models.UniqueConstraint(fields=["inbox", "seq"], name="one_delivery_per_seq")
        ]

    def __str__(self) -> str:
        return f"{self.inbox_id}/{self.seq}"


class Preferences(models.Model):
    """A member has a row only once they have changed something."""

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
    mails_unread = models.BooleanField(_("email me about what stays unread"), default=True)

    class Meta:
        verbose_name_plural = _("preferences")

    def __str__(self) -> str:
        return str(self.member)

    @classmethod
    def of(cls, member: Member) -> "Preferences":
        return cls.objects.filter(pk=member.pk).first() or cls(member=member)
