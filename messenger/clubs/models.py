"""Book clubs. A club has one conversation, whose participants are the club's members."""

from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models import Member
from messenger.conversations.models import Conversation
from shop.catalogue.models import Book


class Club(models.Model):
    conversation = models.OneToOneField(
        Conversation, models.CASCADE, primary_key=True, related_name="club"
    )
    description = models.TextField(_("description"), blank=True)
    is_private = models.BooleanField(_("private"), default=False)
    book = models.ForeignKey(
        Book, models.SET_NULL, null=True, related_name="clubs", verbose_name=_("now reading")
    )
    started_by = models.ForeignKey(
        Member,
        models.SET_NULL,
        null=True,
        related_name="started_clubs",
        verbose_name=_("started by"),
    )
    started_at = models.DateTimeField(_("started"), default=timezone.now)
    # The number of the first post since the club was last opened. Newcomers see an earlier post
    # only if it `was_public`.
    history_from = models.PositiveBigIntegerField(default=1)

    # Denormalised, so that a page of the directory is one query.
    size = models.PositiveIntegerField(_("members"), default=0)
    search_text = models.TextField()

    class Meta:
        verbose_name = _("book club")
        verbose_name_plural = _("book clubs")

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("messenger:club", args=[self.pk])

    @property
    def name(self) -> str:
        return self.conversation.title

    @property
    def listed_book(self) -> Book | None:
        return self.book if self.book and self.book.is_listed else None

    @property
    def palette(self) -> int:
        """Which of the stylesheet's colour pairs the club's initial is drawn in."""
        return self.conversation_id % 10


class NonMember(models.Model):
    """Someone who is invited, has asked to join, or is banned. The row goes when they join."""

    class Kind(models.TextChoices):
        INVITED = "invited", _("Invited")
        DECLINED = "declined", _("Declined an invitation")
        ASKED = "asked", _("Asked to join")
        BANNED = "banned", _("Banned")

    club = models.ForeignKey(Club, models.CASCADE, related_name="non_members")
    member = models.ForeignKey(Member, models.CASCADE, related_name="+")
    kind = models.CharField(max_length=10, choices=Kind)
    inviter = models.ForeignKey(Member, models.CASCADE, null=True, related_name="+")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["club", "member"], name="one_non_member_each")
        ]

    def __str__(self) -> str:
        return f"{self.member}, {self.club}: {self.kind}"
