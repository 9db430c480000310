"""A book's rating and reviews, as far as a viewer may see them."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Self

from django.db.models import Exists, Func, OuterRef, QuerySet, Subquery, Value
from django.db.models.functions import JSONArray
from django.http import Http404
from django.utils.translation import gettext_lazy as _

from accounts.models import Member
from core import db
from shop.catalogue.models import Book
from social.shelves import visibility
from social.shelves.models import Review, ReviewLike

SORTS = {"newest": _("Newest"), "liked": _("Most liked")}


@dataclass(frozen=True)
class Rating:
    average: Decimal | None
    count: int

    @classmethod
    def of(cls, column: list[Any]) -> Self:
        total, count = column
        return cls(round(Decimal(str(total)) / count, 2) if count else None, count)


def rating_of(book: Book, viewer: Member | None) -> Rating:
    column = Book.objects.filter(pk=book.pk).values_list(rating_column(OuterRef("pk"), viewer))
    return Rating.of(next((figures for (figures,) in column), [None, 0]))


def rating_column(book: OuterRef, viewer: Member | None) -> Subquery:
    """A hidden rating stays out, since it could be worked out from a change in the average."""
    rated = visibility.visible_to(viewer).filter(book=book, rating__isnull=False)
    figures = JSONArray(*(Func("rating", function=name) for name in ("SUM", "COUNT")))
    return Subquery(rated.values(figures=figures))


def count_of(book: Book, viewer: Member | None) -> int:
    return visibility.reviews_for(viewer).filter(book=book).count()


def newest(book: Book, viewer: Member | None) -> QuerySet[Review]:
    return in_full(viewer).filter(book=book).order_by("-written_at", "-pk")


def page_of(book: Book, viewer: Member | None, sort: str, rows: slice) -> list[Review]:
    """Sorts ids alone, so that a late page does not carry every text before it."""
    found, order = visibility.reviews_for(viewer).filter(book=book), ["-written_at", "-pk"]
    if sort == "liked":
        found, order = found.alias(like_count=_like_count(viewer)), ["-like_count", *order]
    ids = list(found.order_by(*order).values_list("pk", flat=True)[rows])
    reviews = in_full(viewer).in_bulk(ids)
    return [reviews[pk] for pk in ids if pk in reviews]


def review_for(viewer: Member | None, pk: int) -> Review:
    if review := in_full(viewer).select_related("book").filter(pk=pk).first():
        return review
    raise Http404(_("There is no such review."))


def likers(review: Review, viewer: Member | None) -> QuerySet[ReviewLike]:
    likes = visibility.likes_for(viewer).filter(review=review)
    return likes.select_related("member").order_by("-liked_at", "-pk")


def in_full(viewer: Member | None) -> QuerySet[Review]:
    """Each with its author, its `like_count`, and whether the viewer `is_liking` it."""
    own = ReviewLike.objects.filter(review=OuterRef("pk"), member=viewer, is_withdrawn=False)
    reviews: QuerySet[Review] = visibility.reviews_for(viewer).annotate(
        like_count=_like_count(viewer), is_liking=Exists(own) if viewer else Value(False)
    )
    return reviews.select_related("entry__member")


def _like_count(viewer: Member | None) -> Subquery:
    likes = visibility.likes_for(viewer).filter(review=OuterRef("pk"))
    return db.count_of(likes)
