"""Liking a review."""

from typing import Any

from django.dispatch import Signal, receiver
from django.http import Http404
from django.utils.translation import gettext as _

from accounts.models import Member
from accounts.services import lock_members
from accounts.signals import member_confirmed
from core.db import after_commit, atomic_write
from core.errors import Invalid
from social import graph
from social.shelves import visibility
from social.shelves.models import Review, ReviewLike

# Sent after the commit, with `like`. One that is missed is found by its `awaits_notice`.
review_liked = Signal()


@atomic_write
def like(liker: Member, review: Review) -> None:
    """Only a member's first like of a review strengthens their follow and tells its author."""
    author = review.entry.member
    if liker == author:
        raise Invalid(_("You cannot like your own review."))
    lock_members(liker, author)
    # A block, a deletion and a change of audience are all made under these locks.
    if not visibility.reviews_for(liker).filter(pk=review.pk).exists():
        raise Http404(_("There is no such review."))
    row, is_new = ReviewLike.objects.get_or_create(
        review=review, member=liker, defaults={"awaits_notice": True}
    )
    if is_new:
        graph.strengthen(liker, author)
        after_commit(review_liked.send, sender=ReviewLike, like=row)
    elif row.is_withdrawn:
        ReviewLike.objects.filter(pk=row.pk).update(is_withdrawn=False)


@atomic_write
def unlike(liker: Member, review: Review) -> None:
    ReviewLike.objects.filter(review=review, member=liker).update(is_withdrawn=True)


@receiver(member_confirmed)
def _tell_of_their_likes(member: Member, **signal: Any) -> None:
    """The authors could not see these until now."""
    member.review_likes.filter(is_withdrawn=False).update(awaits_notice=True)
