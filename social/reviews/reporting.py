"""A review, as something to report."""

from django.utils.translation import gettext_lazy as _

from accounts.moderation.kinds import Kind, Subject, pk_of, register_kind, versioned_key
from social.shelves import shelving
from social.shelves.models import Audience, Review


def _reported(thing: str) -> Review | None:
    """New words that only their author sees are neither shown to a moderator nor erased."""
    review = Review.objects.filter(pk=pk_of(thing)).select_related("entry").first()
    if review and review.entry.audience == Audience.ONLY_ME:
        return review if versioned_key(review.pk, review.text) == thing else None
    return review


def _read(thing: str) -> str:
    return review.text if (review := _reported(thing)) else ""


def _remove(thing: str) -> None:
    if review := _reported(thing):
        shelving.delete_review(review.entry.member, review.book)


REVIEW = register_kind(Kind("review", _("Review"), _("Remove the review"), _remove, read=_read))


def subject(review: Review) -> Subject:
    return Subject(
        REVIEW,
        versioned_key(review.pk, review.text),
        review.entry.member,
        copy=review.text,
        place=review.book.title[:100],
        written_at=review.written_at,
        has_spoilers=review.has_spoilers or "||" in review.text,
    )
