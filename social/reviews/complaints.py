"""Registers reviews as something that members can complain about."""

from django.utils.translation import gettext_lazy as _

from accounts.moderation.kinds import Kind, Subject, pk_of, register_kind, versioned_key
from social.reviews import services
from social.shelves.models import Audience, Review


def _reported(thing: str) -> Review | None:
    """None if the review was rewritten and made private: a moderator may not read or remove it."""
    review = Review.objects.filter(pk=pk_of(thing)).select_related("entry").first()
    if review and review.entry.audience == Audience.ONLY_ME:
        return review if versioned_key(review.pk, review.text) == thing else None
    return review


def _read(thing: str) -> str:
    return review.text if (review := _reported(thing)) else ""


def _remove(thing: str) -> None:
    if review := _reported(thing):
        services.delete_review(review.entry.member, review.book)


REVIEW = register_kind(Kind("review", _("Review"), _("Remove the review"), _remove, read=_read))


def review_subject(review: Review) -> Subject:
    return Subject(
        REVIEW,
        versioned_key(review.pk, review.text),
        review.entry.member,
        copy=review.text,
        place=review.book.title[:100],
        written_at=review.written_at,
        has_spoilers=review.has_spoilers or "||" in review.text,
    )
