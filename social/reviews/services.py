"""Writing, deleting and liking reviews."""

import unicodedata
from datetime import datetime

from django.http import Http404
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.daily_limits import DAY, check_daily_limit
from accounts.models import Member
from accounts.services import lock_members
from core.cache.topics import of_book
from core.cache.writes import expiring_only
from core.db import atomic_write
from core.errors import Invalid
from core.text import encodable, tidy_lines
from shop.catalogue.models import Book
from social.graph.services import strengthen_follow
from social.reviews.models import ReviewLike
from social.reviews.queries import reviews_visible_to
from social.reviews.signals import review_liked
from social.shelves.models import MAX_REVIEW, Review, narrowest
from social.shelves.queries import standard_audiences
from social.shelves.services import entry_or_new, not_after_now, remove_if_blank

REVIEWS_A_DAY = 100
UNCONFIRMED_REVIEWS_A_DAY = 10


@atomic_write
def write_review(
    member: Member,
    book: Book,
    text: str,
    *,
    has_spoilers: bool | None = None,
    at: datetime | None = None,
) -> Review:
    """Writes or rewrites the member's one review of the book. It keeps its likes and its date.

    `has_spoilers` stays as it is if left out. `at` dates a review that was written elsewhere,
    which the daily limit does not refuse.
    """
    text = clean_review_text(text)
    if not text:
        raise Invalid(_("A review needs some text."))
    lock_members(member)
    entry, moment = entry_or_new(member, book), not_after_now(at)
    review = Review.objects.filter(entry=entry).first() if entry.pk else None
    if has_spoilers is None:
        has_spoilers = bool(review and review.has_spoilers)
    if review and (review.text, review.has_spoilers) == (text, has_spoilers):
        return review
    if not (review or at):
        _check_daily_limit(member)
    entry.audience = narrowest(entry.audience, standard_audiences(member)["reviewed"])
    entry.changed_at = max(entry.changed_at, moment) if entry.pk else moment
    review = review or Review(entry=entry, book=book, written_at=moment)
    review.text, review.has_spoilers = text, has_spoilers
    with expiring_only(of_book(book.sku)):
        entry.save()
        review.save()
    return review


def clean_review_text(written: str) -> str:
    """As it is stored: plain text, with its line breaks."""
    if len(written) <= MAX_REVIEW * 2:  # A browser sends two characters for a line break.
        written = unicodedata.normalize("NFC", tidy_lines(encodable(written)))
    if len(written) > MAX_REVIEW:
        raise Invalid(_("A review holds at most %d characters.") % MAX_REVIEW)
    return written


def _check_daily_limit(member: Member) -> None:
    limit, rule = REVIEWS_A_DAY, _("You can write %(limit)d reviews a day.")
    if not member.is_confirmed:
        limit = UNCONFIRMED_REVIEWS_A_DAY
        rule = _("Until your email address is confirmed, you can write %(limit)d reviews a day.")
    recent = member.entries.filter(review__written_at__gt=timezone.now() - DAY)
    written = list(recent.values_list("review__written_at", flat=True))
    check_daily_limit(written, wanted=1, limit=limit, rule=rule % {"limit": limit})


@atomic_write
def delete_review(member: Member, book: Book) -> None:
    """The entry keeps its date: a removal, above all a moderator's, must not show in feeds."""
    lock_members(member)
    if entry := member.entries.filter(book=book, review__isnull=False).first():
        with expiring_only(of_book(book.sku)):
            Review.objects.filter(entry=entry).delete()
        remove_if_blank(entry)


@atomic_write
def like_review(liker: Member, review: Review) -> None:
    """Only a member's first like of a review strengthens their follow and notifies its author."""
    author = review.entry.member
    if liker == author:
        raise Invalid(_("You cannot like your own review."))
    lock_members(liker, author)
    # A block, a deletion and a change of audience are all made under these locks.
    if not reviews_visible_to(liker).filter(pk=review.pk).exists():
        raise Http404(_("There is no such review."))
    with expiring_only(of_book(review.book.sku)):
        row, is_new = ReviewLike.objects.get_or_create(review=review, member=liker)
    if is_new:
        strengthen_follow(liker, author)
        review_liked.send(row)
    elif row.is_withdrawn:
        ReviewLike.objects.filter(pk=row.pk).update(is_withdrawn=False)


@atomic_write
def unlike_review(liker: Member, review: Review) -> None:
    with expiring_only(of_book(review.book.sku)):
        ReviewLike.objects.filter(review=review, member=liker).update(is_withdrawn=True)


def resend_earlier_likes(member: Member, **signal: object) -> None:
    """When the member is confirmed. Authors could not see their likes until now."""
    likes = member.review_likes.filter(is_withdrawn=False)
    review_liked.send_later(likes.values_list("pk", flat=True))
