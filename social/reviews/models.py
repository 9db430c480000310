"""Likes of reviews. `Review` itself is part of a shelf entry, in `social.shelves.models`."""

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models import Member
from social.shelves.models import Review


class ReviewLike(models.Model):
    """The row stays after an unlike, so that liking again has no second effect or notice."""

    review = models.ForeignKey(Review, models.CASCADE, related_name="likes")
    member = models.ForeignKey(Member, models.CASCADE, related_name="review_likes")
    is_withdrawn = models.BooleanField(_("withdrawn"), default=False)
    liked_at = models.DateTimeField(_("liked"), default=timezone.now)

    class Meta:
        verbose_name = _("like of a review")
        verbose_name_plural = _("likes of reviews")
        constraints = [
            models.UniqueConstraint(fields=["review", "member"], name="one_like_per_review")
        ]

    def __str__(self) -> str:
        return f"{self.member} ♥ {self.review}"
