from datetime import date
from typing import Any

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Field, Query, Router, Schema

from accounts.requests import TOKEN_OPTIONAL, TokenRequest
from analytics import counting, ranking
from analytics.viewers import member_viewer
from core.paging import Window
from shop.models import Book

router = Router(tags=["analytics"])


class CountedOut(Schema):
    counted: bool


class PlaceOut(Schema):
    sku: str = Field(alias="book.sku")
    title: str = Field(alias="book.title")
    views: int


class RankingOut(Schema):
    day: date
    items: list[PlaceOut]


@router.post("/books/{sku}/views", response=CountedOut)
def count_view(request: TokenRequest, sku: str) -> dict[str, bool]:
    """A view counts once per member, book and day."""
    book = get_object_or_404(Book.objects.listed(), sku=sku)
    return {"counted": counting.count_view(book, member_viewer(request.auth))}


@router.get("/ranking", response=RankingOut, auth=TOKEN_OPTIONAL)
def get_ranking(request: HttpRequest, window: Query[Window]) -> dict[str, Any]:
    """Today's most viewed books, best first."""
    today = ranking.today(window.rows.stop)
    return {"day": today.day, "items": today.places[window.rows]}
