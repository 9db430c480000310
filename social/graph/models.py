"""Follows, requests to follow, and blocks."""

from django.db import models
from django.db.models import F, Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models import Member
from social.graph.strength import FirstStrengthField, StrengthField


class Follow(models.Model):
    follower = models.ForeignKey(Member, models.CASCADE, related_name="follows_made")
    followed = models.ForeignKey(Member, models.CASCADE, related_name="follows_received")
    # The weight at `active_at`. It has decayed since: see `strength.py`.
    weight = models.FloatField(_("weight"), default=1.0)
    since = models.DateTimeField(_("since"), default=timezone.now, db_index=True)
    active_at = models.DateTimeField(_("last strengthened"), default=timezone.now, db_index=True)
    strength = StrengthField(default=0.0, editable=False)
    first_strength = FirstStrengthField(default=0.0, editable=False)
    # If the follow was approved, the notice goes to the follower.
    was_approved = models.BooleanField(default=False, db_default=False, editable=False)

    class Meta:
        verbose_name = _("follow")
        verbose_name_plural = _("follows")
        # These cover the query for a member's strongest edges.
        indexes = [
            models.Index(fields=["follower", "strength", "followed", "since"], name="follows_out"),
            models.Index(fields=["followed", "strength", "follower", "since"], name="follows_in"),
            models.Index(
                fields=["follower", "first_strength", "followed", "since"], name="began_out"
            ),
            models.Index(
                fields=["followed", "first_strength", "follower", "since"], name="began_in"
            ),
        ]
        constraints = [
            models.UniqueConstraint(fields=["follower", "followed"], name="one_follow_per_pair"),
            models.CheckConstraint(condition=~Q(follower=F("followed")), name="no_self_follow"),
        ]

    def __str__(self) -> str:
        return f"{self.follower} → {self.followed}"


class FollowRequest(models.Model):
    """A follow that waits for a private member's approval. It gives no access."""

    follower = models.ForeignKey(Member, models.CASCADE, related_name="follow_requests_made")
    followed = models.ForeignKey(Member, models.CASCADE, related_name="follow_requests_received")
    since = models.DateTimeField(_("since"), default=timezone.now)

    class Meta:
        verbose_name = _("follow request")
        verbose_name_plural = _("follow requests")
        constraints = [
            models.UniqueConstraint(fields=["follower", "followed"], name="one_request_per_pair")
        ]

    def __str__(self) -> str:
        return f"{self.follower} → {self.followed}?"


class Block(models.Model):
    blocker = models.ForeignKey(Member, models.CASCADE, related_name="blocks_made")
    blocked = models.ForeignKey(Member, models.CASCADE, related_name="blocks_received")
    since = models.DateTimeField(_("since"), default=timezone.now)

    class Meta:
        verbose_name = _("block")
        verbose_name_plural = _("blocks")
        constraints = [
            models.UniqueConstraint(fields=["blocker", "blocked"], name="one_block_per_pair")
        ]

    def __str__(self) -> str:
        return f"{self.blocker} ⊘ {self.blocked}"
