from datetime import datetime
from typing import Any, Literal

from ninja import Field, Query, Schema, Status

from accounts.auth import ScopedRouter, TokenRequest
from core.api import NO_CONTENT, Flag, Window
from messenger.api import Number
from messenger.serials import listing, subscribing
from messenger.serials.feeds import feed_path
from messenger.serials.models import Subscription
from messenger.serials.subscribing import author_for, book_for

router = ScopedRouter("messages", tags=["reading"])


class SubscriptionIn(Schema):
    by_email: Flag | None = Field(None, description="Left out, it stays as it is: off at first.")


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


class SubscriptionList(Schema):
    items: list[SubscriptionOut]


UNCHANGED = SubscriptionIn(by_email=None)


@router.get("/subscriptions", response=SubscriptionList)
def list_subscriptions(request: TokenRequest, window: Query[Window]) -> dict[str, Any]:
    """Newest first."""
    return {"items": list(listing.subscriptions_of(request.auth)[window.rows])}


@router.put("/subscriptions/books/{sku}", response=SubscriptionOut)
def subscribe_to_book(
    request: TokenRequest, sku: str, body: SubscriptionIn = UNCHANGED
) -> Subscription:
    """Its new chapters will come as notices. The body is optional."""
    return subscribing.subscribe(request.auth, book_for(request.auth, sku), by_email=body.by_email)


@router.delete("/subscriptions/books/{sku}", response={204: None})
def unsubscribe_from_book(request: TokenRequest, sku: str) -> Status[None]:
    subscribing.unsubscribe(request.auth, book_for(request.auth, sku))
    return NO_CONTENT


@router.put("/subscriptions/authors/{int:pk}", response=SubscriptionOut)
def subscribe_to_author(
    request: TokenRequest, pk: Number, body: SubscriptionIn = UNCHANGED
) -> Subscription:
    """To all their books, future ones too. The id is the number in the address of their page."""
    return subscribing.subscribe(request.auth, author_for(request.auth, pk), by_email=body.by_email)


@router.delete("/subscriptions/authors/{int:pk}", response={204: None})
def unsubscribe_from_author(request: TokenRequest, pk: Number) -> Status[None]:
    subscribing.unsubscribe(request.auth, author_for(request.auth, pk))
    return NO_CONTENT
