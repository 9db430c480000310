from typing import Any

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Field, Query, Schema, Status

from accounts.auth import ScopedRouter, TokenRequest
from core.api import NO_CONTENT, Window
from shop.catalogue.models import Book
from social.recommending import books

router = ScopedRouter("social", tags=["recommendations"])


class LikedBookOut(Schema):
    sku: str
    title: str


class LikedBookList(Schema):
    items: list[LikedBookOut]


class SuggestedBookOut(Schema):
    sku: str = Field(alias="book.sku")
    title: str = Field(alias="book.title")
    reason: str


class SuggestedBookList(Schema):
    items: list[SuggestedBookOut]


@router.get("/recommendations/books", response=SuggestedBookList)
def books_for_you(request: TokenRequest, window: Query[Window]) -> dict[str, Any]:
    """Best first. The list ends at 500."""
    return {"items": books.books_for(request.auth, window.rows.stop)[window.rows]}


@router.delete("/recommendations/books/{sku}", response={204: None})
def dismiss_book(request: TokenRequest, sku: str) -> Status[None]:
    """It is never suggested again."""
    books.dismiss(request.auth, get_object_or_404(Book.objects.listed(), sku=sku))
    return NO_CONTENT


@router.get("/books/{sku}/also-liked", response=LikedBookList, auth=router.token_optional)
def readers_also_liked(request: HttpRequest, sku: str, window: Query[Window]) -> dict[str, Any]:
    book = get_object_or_404(Book.objects.listed(), sku=sku)
    return {"items": books.also_liked(book, window.rows.stop)[window.rows]}
