"""The table of complaints."""

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models import Member
from accounts.moderation.kinds import KINDS
from core.db import ExactCharField

MAX_NOTE = 1000


class Reason(models.TextChoices):
    SPAM = "spam", _("Spam or a scam")
    HARASSMENT = "harassment", _("Harassment or threats")
    OFFENSIVE = "offensive", _("Hateful or explicit content")
    IMPERSONATION = "impersonation", _("Posing as someone else")
    OTHER = "other", _("Something else")


class Outcome(models.TextChoices):
    OPEN = "open", _("Waiting")
    DISMISSED = "dismissed", _("Dismissed")
    REMOVED = "removed", _("Removed")
    DEACTIVATED = "deactivated", _("Removed, and its author deactivated")


class Report(models.Model):
    """Holds a copy of the text and no link to the original, which may be private or deleted."""

    kind = models.CharField(_("kind"), max_length=20)
    # The key of what was reported. Only its kind can read it.
    thing = ExactCharField(max_length=80)
    copy = models.TextField(_("what was reported"))
    place = models.CharField(_("where"), max_length=100, blank=True)
    written_at = models.DateTimeField(_("written"), null=True)
    author = models.ForeignKey(Member, models.SET_NULL, null=True, related_name="reports_received")
    author_name = models.CharField(_("author"), max_length=40, blank=True)

    reporter = models.ForeignKey(Member, models.SET_NULL, null=True, related_name="reports_made")
    reason = models.CharField(_("reason"), max_length=20, choices=Reason)
    note = models.TextField(_("note"), blank=True)
    reported_at = models.DateTimeField(_("reported"), default=timezone.now)

    outcome = models.CharField(
        _("outcome"), max_length=20, choices=Outcome, default=Outcome.OPEN, db_index=True
    )
    # A name, so that the record outlasts the moderator's account.
    decided_by = models.CharField(_("decided by"), max_length=40, blank=True)
    decided_at = models.DateTimeField(_("decided"), null=True)

    class Meta:
        verbose_name = _("complaint")
        verbose_name_plural = _("complaints")
        default_permissions = ()
        permissions = [("moderate", "Can read and decide complaints")]
        indexes = [models.Index(fields=["kind", "thing"], name="reports_of_a_thing")]

    def __str__(self) -> str:
        return _("Complaint %(number)s") % {"number": self.pk}

    @property
    def is_open(self) -> bool:
        return self.outcome == Outcome.OPEN

    @property
    def byline(self) -> str:
        return f"@{self.author_name}" if self.author_name else str(KINDS[self.kind].byline)

    def of_same_thing(self) -> "models.QuerySet[Report]":
        return Report.objects.filter(kind=self.kind, thing=self.thing)
