"""Notices: what the site tells a member."""

from django.db import models
from django.utils import timezone

from accounts.models import Member
from core.db import ExactCharField


class NoticeQuerySet(models.QuerySet["Notice"]):
    def listed_for(self, member: Member) -> "NoticeQuerySet":
        """Newest first, without those that were erased."""
        return self.filter(member=member).exclude(text="").order_by("-pk")

    def unread_by(self, member: Member) -> "NoticeQuerySet":
        return self.filter(member=member, is_read=False)


class Notice(models.Model):
    """Something that the site tells one member."""

    member = models.ForeignKey(Member, models.CASCADE, related_name="notices")
    key_digest = ExactCharField(max_length=64)
    kind = models.CharField(max_length=20)
    # The member named in the text. The notice is erased when that member is deleted.
    about = models.ForeignKey(Member, models.SET_NULL, null=True, related_name="+")
    text = models.CharField(max_length=700)
    url = models.CharField(max_length=1000)
    sent_at = models.DateTimeField(default=timezone.now)
    is_read = models.BooleanField(default=False)

    objects = NoticeQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["member", "key_digest"], name="one_notice_per_key")
        ]
        indexes = [models.Index(fields=["member", "is_read"], name="unread_notices")]

    def __str__(self) -> str:
        return self.text
