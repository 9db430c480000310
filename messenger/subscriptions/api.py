"""The API routes for subscriptions."""

from datetime import datetime
from typing import Any, Literal

from ninja import Field, Query, Schema, Status

from accounts.auth import ScopedRouter, TokenRequest
from core.api import NO_CONTENT, Flag, Page, Window
from messenger.schemas import Number
from messenger.subscriptions import queries, services
from messenger.subscriptions.feeds import feed_path
from messenger.subscriptions.models import Subscription

router = ScopedRouter("messages", tags=["reading"])


class SubscriptionIn(Schema):
    by_email: Flag | None = Field(None, description="If left out, unchanged. Off at first.")


class SubscriptionOut(Schema):
    kind: Literal["book", "author"]
    sku: str | None = Field(None, alias="book.sku")
    author_id: int | None
    name: str = Field(description="The book's title, or the author's name.")
    by_email: bool = Field(description="Mail goes only to a confirmed address.")
    since: datetime
    feed: str

    @staticmethod
    def resolve_kind(subscription: Subscription) -> str:
        return "book" if subscription.book_id else "author"

    @staticmethod
    def resolve_name(subscription: Subscription) -> str:
        return str(subscription.subject)

    @staticmethod
    def resolve_feed(subscription: Subscription) -> str:
        return feed_path(subscription.subject)


UNCHANGED = SubscriptionIn(by_email=None)


@router.get("/subscriptions", response=Page[SubscriptionOut])
def list_subscriptions(request: TokenRequest, window: Query[Window]) -> dict[str, Any]:
    """Newest first."""
    return {"items": list(queries.subscriptions_of(request.auth)[window.rows])}


@router.put("/subscriptions/books/{sku}", response=SubscriptionOut)
def subscribe_to_book(
    request: TokenRequest, sku: str, body: SubscriptionIn = UNCHANGED
) -> Subscription:
    """Its new chapters will come as notices. The body is optional."""
    book = queries.book_for(request.auth, sku)
    return services.subscribe(request.auth, book, by_email=body.by_email)


@router.delete("/subscriptions/books/{sku}", response={204: None})
def unsubscribe_from_book(request: TokenRequest, sku: str) -> Status[None]:
    services.unsubscribe(request.auth, queries.book_for(request.auth, sku))
    return NO_CONTENT


@router.put("/subscriptions/authors/{int:pk}", response=SubscriptionOut)
def subscribe_to_author(
    request: TokenRequest, pk: Number, body: SubscriptionIn = UNCHANGED
) -> Subscription:
    """Covers all their books, future ones too. The id is the number in their page's URL."""
    author = queries.author_for(request.auth, pk)
    return services.subscribe(request.auth, author, by_email=body.by_email)


@router.delete("/subscriptions/authors/{int:pk}", response={204: None})
def unsubscribe_from_author(request: TokenRequest, pk: Number) -> Status[None]:
    services.unsubscribe(request.auth, queries.author_for(request.auth, pk))
    return NO_CONTENT
