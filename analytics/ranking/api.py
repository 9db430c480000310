"""Counting a view, and reading the ranking."""

from datetime import date

from django.http import HttpRequest
from django.utils import timezone
from ninja import Field, Query, Schema

from accounts.auth import ScopedRouter, TokenRequest
from analytics.counters import services as counters
from analytics.counters.viewers import viewer_and_network
from analytics.ranking.queries import Period, Ranking, latest_period_ranking, period_ranking
from core.api import Window
from shop.catalogue.queries import listed_book
from shop.catalogue.tag_expression import Expression
from shop.search.api import Tags
from shop.search.queries import find_books

router = ScopedRouter("shop", tags=["analytics"])


class CountedOut(Schema):
    counted: bool


class PlaceOut(Schema):
    sku: str = Field(alias="book.sku")
    title: str = Field(alias="book.title")
    views: int
    place: int
    movement: int | None = Field(description="Places gained; null for a newcomer.")


class RankingOut(Schema):
    period: Period
    first: date
    day: date
    items: list[PlaceOut] = Field(alias="places")


@router.post("/books/{sku}/views", response=CountedOut)
def count_view(request: TokenRequest, sku: str) -> dict[str, bool]:
    """A view counts once per member, book and day."""
    book = listed_book(sku)
    return {"counted": counters.count_view(book, *viewer_and_network(request, request.auth))}


@router.get("/ranking", response=RankingOut, auth=router.token_optional)
def get_ranking(
    request: HttpRequest, window: Query[Window], period: Period | None = None, tags: Tags = ""
) -> Ranking:
    """The most viewed books, best first. Without `period`, strictly today's.

    With `period=today`, the last day with views stands in until today's first.
    """
    among = find_books(tags=Expression.parse(tags)).books
    if period:
        return latest_period_ranking(period, among, window.rows)
    return period_ranking(timezone.localdate(), Period.TODAY, among, window.rows)
