"""The API for reviews and their likes."""

from datetime import datetime
from typing import Any, Literal

from django.http import HttpRequest
from ninja import Field, Query, Schema, Status

from accounts.auth import ScopedRouter, TokenRequest, viewer_of
from core.api import NO_CONTENT, Flag, Page, Window
from shop.catalogue.queries import listed_book
from social.graph.api import PersonOut
from social.reviews import queries, services
from social.shelves.models import MAX_REVIEW, Review
from social.shelves.queries import book_to_shelve

router = ScopedRouter("social", tags=["reviews"])


class ReviewIn(Schema):
    text: str = Field(
        description=f"Plain text, from 1 to {MAX_REVIEW:,} characters. "
        "||Two bars|| around a passage mark a spoiler."
    )
    has_spoilers: Flag = Field(False, description="If left out, it stays as it is.")


class ReviewOut(Schema):
    id: int
    author: PersonOut = Field(alias="entry.member")
    rating: float | None = Field(alias="entry.rating")
    text: str
    has_spoilers: bool
    written_at: datetime
    likes: int = Field(alias="like_count")
    is_liked: bool


class ReviewList(Schema):
    average: float | None
    ratings: int
    count: int
    items: list[ReviewOut]


class ReviewChoice(Window):
    sort: Literal["newest", "liked"] = "newest"


@router.get("/books/{sku}/reviews", response=ReviewList, auth=router.token_optional)
def list_reviews(request: HttpRequest, sku: str, choice: Query[ReviewChoice]) -> dict[str, Any]:
    book, viewer = listed_book(sku), viewer_of(request)
    rating, ids = queries.sorted_reviews(book, viewer, choice.sort)
    return {
        "average": rating.average,
        "ratings": rating.count,
        "count": len(ids),
        "items": queries.reviews_in_order(ids[choice.rows], viewer),
    }


@router.put("/books/{sku}/review", response=ReviewOut)
def write_review(request: TokenRequest, sku: str, body: ReviewIn) -> Review:
    """It is seen by the audience of your entry for the book, and of your Reviewed shelf."""
    book = book_to_shelve(request.auth, sku)
    review = services.write_review(request.auth, book, **body.dict(exclude_unset=True))
    return queries.visible_review(request.auth, review.pk)


@router.delete("/books/{sku}/review", response={204: None})
def delete_review(request: TokenRequest, sku: str) -> Status[None]:
    services.delete_review(request.auth, book_to_shelve(request.auth, sku))
    return NO_CONTENT


@router.get("/reviews/{int:pk}", response=ReviewOut, auth=router.token_optional)
def get_review(request: HttpRequest, pk: int) -> Review:
    return queries.visible_review(viewer_of(request), pk)


@router.get("/reviews/{int:pk}/likes", response=Page[PersonOut], auth=router.token_optional)
def list_likers(request: HttpRequest, pk: int, window: Query[Window]) -> dict[str, Any]:
    viewer = viewer_of(request)
    likes = queries.likes_of(queries.visible_review(viewer, pk), viewer)
    return {"items": [like.member for like in likes[window.rows]]}


@router.put("/reviews/{int:pk}/like", response={204: None})
def like_review(request: TokenRequest, pk: int) -> Status[None]:
    services.like_review(request.auth, queries.visible_review(request.auth, pk))
    return NO_CONTENT


@router.delete("/reviews/{int:pk}/like", response={204: None})
def unlike_review(request: TokenRequest, pk: int) -> Status[None]:
    services.unlike_review(request.auth, queries.visible_review(request.auth, pk))
    return NO_CONTENT
