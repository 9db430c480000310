"""A book's rating, reviews and likes, as far as a viewer may see them."""

from dataclasses import dataclass
from decimal import Decimal
from functools import cache

from django.db import connection
from django.db.models import Count, Exists, OuterRef, Q, QuerySet, Subquery, Sum, Value
from django.http import Http404
from django.utils.translation import gettext_lazy as _

from accounts.models import Member
from core import db
from core.cache.memory import cached
from core.cache.topics import CATALOGUE, READERS, of_book
from core.cache.versions import version_of
from shop.catalogue.models import Book
from social.reviews.models import ReviewLike
from social.shelves.models import Entry, Review
from social.shelves.queries import (
    BY_CONFIRMED_MEMBER,
    is_followed_by,
    is_listed_or_own,
    is_not_blocked,
    is_visible_to,
)

SORTS = {"newest": _("Newest"), "liked": _("Most liked")}

# Whether a member may see other ratings, reviews or likes of a book than a guest. It errs towards
# yes. Most do not, and get what is cached.
HAS_OWN_VIEW = """
    EXISTS (
        SELECT 1 FROM (
            SELECT %(member)s AS id, 0 AS is_open
            UNION ALL SELECT blocked_id, 0 FROM social_block WHERE blocker_id = %(member)s
            UNION ALL SELECT blocker_id, 0 FROM social_block WHERE blocked_id = %(member)s
            UNION ALL SELECT followed_id, NOT is_private FROM social_follow
            JOIN accounts_member m ON m.id = followed_id WHERE follower_id = %(member)s
        ) known
        WHERE EXISTS (
            SELECT 1 FROM social_entry WHERE member_id = known.id AND book_id = %(book)s
            AND NOT (is_open AND audience = 'everyone')
        ) OR NOT is_open AND EXISTS (
            SELECT 1 FROM social_reviewlike JOIN social_review review ON review.id = review_id
            WHERE member_id = known.id AND book_id = %(book)s
        )
    )"""


@dataclass(frozen=True)
class Rating:
    average: Decimal | None
    count: int


def rating_of(book: Book, viewer: Member | None) -> Rating:
    """Leaves out a hidden rating, since it could be worked out from a change in the average."""
    rated = _rated(viewer) if viewer else _rated_for_guests()
    found = rated.filter(book=book).aggregate(total=Sum("rating"), count=Count("rating"))
    count = found["count"]
    return Rating(round(found["total"] / count, 2) if count else None, count)


def _rated(viewer: Member | None) -> QuerySet[Entry]:
    return Entry.objects.filter(is_visible_to(viewer), rating__isnull=False)


def reviews_visible_to(viewer: Member | None) -> QuerySet[Review]:
    return Review.objects.filter(
        is_visible_to(viewer, "entry__"), is_listed_or_own(viewer, "entry__")
    )


def reviews_with_likes(viewer: Member | None) -> QuerySet[Review]:
    """Each with its author, its `like_count`, and `is_liked`, which is by the viewer."""
    own = ReviewLike.objects.filter(review=OuterRef("pk"), member=viewer, is_withdrawn=False)
    reviews: QuerySet[Review] = reviews_visible_to(viewer).annotate(
        like_count=_like_count(viewer), is_liked=Exists(own) if viewer else Value(False)
    )
    return reviews.select_related("entry__member")


def newest_reviews(book: Book, viewer: Member | None) -> QuerySet[Review]:
    return (_newest(viewer) if viewer else _newest_for_guests()).filter(book=book)


def _newest(viewer: Member | None) -> QuerySet[Review]:
    """Without the members' other fields, since these rows are cached."""
    own = "text", "has_spoilers", "written_at", "entry__rating", "entry__audience"
    names = "entry__member__username", "entry__member__name"
    return reviews_with_likes(viewer).only(*own, *names).order_by("-written_at", "-pk")


# Building these takes longer than running them. They are only ever narrowed, never run themselves.
_rated_for_guests = cache(lambda: _rated(None))
_newest_for_guests = cache(lambda: _newest(None))


def sorted_reviews(book: Book, viewer: Member | None, sort: str) -> tuple[Rating, list[int]]:
    """The book's rating, and the ids of all its reviews in order."""

    def read(viewer: Member | None) -> tuple[Rating, list[int]]:
        found, order = reviews_visible_to(viewer).filter(book=book), ["-written_at", "-pk"]
        if sort == "liked":
            found, order = found.alias(like_count=_like_count(viewer)), ["-like_count", *order]
        return rating_of(book, viewer), list(found.order_by(*order).values_list("pk", flat=True))

    if viewer:
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT {HAS_OWN_VIEW}", {"member": viewer.pk, "book": book.pk})
            if cursor.fetchone()[0]:
                return read(viewer)
    version = version_of(CATALOGUE, READERS, of_book(book.sku))
    return cached(("reviews", book.pk, sort), version, lambda: read(None))


def reviews_in_order(ids: list[int], viewer: Member | None) -> list[Review]:
    reviews = reviews_with_likes(viewer).in_bulk(ids)
    return [reviews[pk] for pk in ids if pk in reviews]


def visible_review(viewer: Member | None, pk: int) -> Review:
    if review := reviews_with_likes(viewer).select_related("book").filter(pk=pk).first():
        return review
    raise Http404(_("There is no such review."))


def likes_visible_to(viewer: Member | None) -> QuerySet[ReviewLike]:
    """A private member's like shows to their followers, and to the author whom it was meant for."""
    likes = ReviewLike.objects.filter(is_withdrawn=False)
    is_open = Q(member__is_private=False)
    if viewer is None:
        return likes.filter(BY_CONFIRMED_MEMBER, is_open)
    is_known = is_followed_by(viewer) | Q(review__entry__member=viewer)
    return likes.filter(
        Q(member=viewer) | (BY_CONFIRMED_MEMBER & (is_open | is_known)), is_not_blocked(viewer)
    )


def likes_of(review: Review, viewer: Member | None) -> QuerySet[ReviewLike]:
    likes = likes_visible_to(viewer).filter(review=review)
    return likes.select_related("member").order_by("-liked_at", "-pk")


def _like_count(viewer: Member | None) -> Subquery:
    likes = likes_visible_to(viewer).filter(review=OuterRef("pk"))
    return db.count_of(likes)
