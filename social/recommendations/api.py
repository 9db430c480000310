"""The API for suggested books and people."""

from typing import Any

from django.http import HttpRequest
from ninja import Field, Query, Schema, Status

from accounts.auth import ScopedRouter, TokenRequest
from accounts.queries import active_member
from core.api import NO_CONTENT, Page, Window
from shop.catalogue.queries import listed_book
from social.recommendations import books, people, services

router = ScopedRouter("social", tags=["recommendations"])


class LikedBookOut(Schema):
    sku: str
    title: str


class SuggestedBookOut(Schema):
    sku: str = Field(alias="book.sku")
    title: str = Field(alias="book.title")
    reason: str


class SuggestionOut(Schema):
    username: str = Field(alias="member.username")
    name: str = Field(alias="member.name")
    reason: str


@router.get("/recommendations/books", response=Page[SuggestedBookOut])
def books_for_you(request: TokenRequest, window: Query[Window]) -> dict[str, Any]:
    """Best first. The list ends at 500."""
    return {"items": books.books_for(request.auth, window.rows.stop)[window.rows]}


@router.delete("/recommendations/books/{sku}", response={204: None})
def dismiss_book(request: TokenRequest, sku: str) -> Status[None]:
    """It is never suggested again."""
    services.dismiss_book(request.auth, listed_book(sku))
    return NO_CONTENT


@router.get("/books/{sku}/also-liked", response=Page[LikedBookOut], auth=router.token_optional)
def readers_also_liked(request: HttpRequest, sku: str, window: Query[Window]) -> dict[str, Any]:
    book = listed_book(sku)
    return {"items": books.also_liked(book, window.rows.stop)[window.rows]}


@router.get("/recommendations/people", response=Page[SuggestionOut], tags=["people"])
def people_you_may_know(request: TokenRequest, window: Query[Window]) -> dict[str, Any]:
    return {"items": people.people_for(request.auth, window.rows.stop)[window.rows]}


@router.delete("/recommendations/people/{username}", response={204: None}, tags=["people"])
def dismiss_person(request: TokenRequest, username: str) -> Status[None]:
    """They are never suggested again."""
    services.dismiss_person(request.auth, active_member(username))
    return NO_CONTENT
