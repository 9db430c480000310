"""Telling an author that their review was liked."""

from django.utils.translation import gettext as _

from accounts.services import lock_members
from core.db import atomic_write
from messenger.notices.notifying import named, notify
from social.shelves import visibility
from social.shelves.models import ReviewLike

AT_A_TIME = 1000


@atomic_write
def announce(like: ReviewLike) -> None:
    review, liker = like.review, like.member
    author = review.entry.member
    lock_members(liker, author)
    is_due = ReviewLike.objects.filter(pk=like.pk, awaits_notice=True).update(awaits_notice=False)
    if is_due and visibility.likes_for(author).filter(pk=like.pk).exists():
        who = named(liker)
        notify(
            author,
            kind="review-like",
            key=f"{review.pk} {liker.pk}",
            text=_("%(who)s likes your review of %(title)s.") % {"who": who, "title": review.book},
            url=review.get_absolute_url(),
            about=liker,
        )


def announce_missed() -> None:
    missed = ReviewLike.objects.filter(awaits_notice=True).order_by("pk")
    for like in missed.select_related("member", "review__entry__member")[:AT_A_TIME]:
        announce(like)
