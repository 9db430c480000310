from typing import Annotated

from django.http import HttpRequest, JsonResponse
from ninja import Field, Query, Schema
from pydantic import WithJsonSchema

from accounts.requests import ScopedRouter
from core.api import Window, matching
from shop.catalogue.api import BookOut
from shop.catalogue.expression import MAX_TERMS, Expression
from shop.search.finding import find
from shop.search.listing import described
from shop.search.sorting import Sort

router = ScopedRouter("shop", tags=["catalogue"], is_public=True)

Tags = Annotated[
    str, WithJsonSchema(matching(f"[,|]*([^,|]+[,|]+){{0,{MAX_TERMS - 1}}}([^,|]+[,|]*)?"))
]


class BookList(Schema):
    count: int
    corrected: str | None = Field(description="What was searched for, if `q` found nothing.")
    items: list[BookOut]


class TagOut(Schema):
    slug: str
    name: str
    count: int


class TagList(Schema):
    items: list[TagOut]


@router.get("/books", response=BookList)
def list_books(
    request: HttpRequest,
    window: Query[Window],
    tags: Tags = "",
    q: str = "",
    isbn: str = "",
    sort: Sort = Sort.RELEVANCE,
) -> JsonResponse:
    """In `tags`, `,` is AND, `|` is OR and binds tighter, and a leading `-` is NOT.

    Without `q`, `relevance` is the order in which the books were added.
    """
    results = find(q, Expression.parse(tags), isbn=isbn)
    if not window.offset:
        results.announce(request)
    corrected = results.guess if results.corrected and results.count else None
    items = described(request, results.ids(sort, window.rows), results.index.tags)
    return JsonResponse({"count": results.count, "corrected": corrected, "items": items})


@router.get("/tags", response=TagList)
def list_tags(
    request: HttpRequest, window: Query[Window], tags: Tags = "", q: str = ""
) -> JsonResponse:
    """The tags on the books that `tags` and `q` select, commonest first."""
    facets = find(q, Expression.parse(tags)).facets(window.rows.stop)[window.rows]
    items = [{"slug": slug, "name": name, "count": books} for slug, name, books in facets]
    return JsonResponse({"items": items})
