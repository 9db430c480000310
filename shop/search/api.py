"""The API for finding books and tags, autocomplete, and search history."""

from datetime import datetime
from decimal import Decimal
from typing import Annotated, Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.cache import add_never_cache_headers
from ninja import Field, Query, Schema, Status
from pydantic import WithJsonSchema

from accounts.auth import ScopedRouter, TokenRequest, viewer_of
from core.api import NO_CONTENT, Page, Window, matching
from shop.catalogue.api import BookOut
from shop.catalogue.models import EditionFormat
from shop.catalogue.tag_expression import MAX_TERMS, Expression
from shop.search import history
from shop.search.autocomplete import Source, suggest
from shop.search.figures import MAIN_PRICE
from shop.search.filters import HIGHEST_PRICE, Filters
from shop.search.queries import Sort, books_for_api, check_length, find_books

router = ScopedRouter("shop", tags=["catalogue"], is_public=True)

Tags = Annotated[
    str, WithJsonSchema(matching(f"[,|]*([^,|]+[,|]+){{0,{MAX_TERMS - 1}}}([^,|]+[,|]*)?"))
]


class BookList(Schema):
    count: int
    corrected: str | None = Field(description="What was searched for, if `q` found nothing.")
    dropped: list[str] = Field(description="The words of `q` that were left out to find these.")
    items: list[BookOut]


# Left to itself, the reference would also allow any text for a decimal.
Price = Annotated[
    Decimal,
    Field(ge=0, le=HIGHEST_PRICE),
    WithJsonSchema({"type": "number", "minimum": 0, "maximum": int(HIGHEST_PRICE)}),
]


class FiltersIn(Schema):
    format: EditionFormat | None = Field(None, description="`print` includes every binding.")
    min_price: Price | None = None
    max_price: Price | None = None
    in_stock: bool = False


class TagOut(Schema):
    slug: str
    name: str
    count: int


class CompletionOut(Schema):
    text: str
    source: Source


class SearchOut(Schema):
    text: str
    searched_at: datetime


@router.get("/books", response=BookList)
def list_books(
    request: HttpRequest,
    window: Query[Window],
    filters: Query[FiltersIn],
    tags: Tags = "",
    q: str = "",
    isbn: str = "",
    sort: Sort = Sort.RELEVANCE,
) -> JsonResponse:
    """In `tags`, `,` is AND, `|` is OR and binds tighter, and a leading `-` is NOT.

    Without `q`, `relevance` is the order in which the books were added.
    """
    results = find_books(q, Expression.parse(tags), Filters(**dict(filters)), isbn=isbn)
    if not window.offset:
        results.send_signal(request)
    corrected = results.guess if results.corrected and results.count else None
    ids = results.ids(sort, window.rows, price=MAIN_PRICE)
    items = books_for_api(request, ids, results.index.tags)
    found = {"count": results.count, "corrected": corrected, "dropped": results.dropped}
    return JsonResponse({**found, "items": items})


@router.get("/tags", response=Page[TagOut])
def list_tags(
    request: HttpRequest,
    window: Query[Window],
    filters: Query[FiltersIn],
    tags: Tags = "",
    q: str = "",
    name: str = "",
) -> JsonResponse:
    """The tags on the books that are selected, commonest first.

    With `name`, those whose words start so, also if their count is 0.
    """
    check_length(name)
    results = find_books(q, Expression.parse(tags), Filters(**dict(filters)))
    named = results.index.tags.named(name, results.books) if name.strip() else None
    facets = (results.facets(window.rows.stop) if named is None else named)[window.rows]
    items = [{"slug": slug, "name": name, "count": books} for slug, name, books in facets]
    return JsonResponse({"items": items})


@router.get("/suggest", response=Page[CompletionOut])
def list_suggestions(request: HttpRequest, q: str = "") -> HttpResponse:
    """With a token, that member's own searches come first."""
    suggestions, _books = suggest(q, viewer_of(request))
    # Written directly, since checking each item against the schema would slow every keystroke.
    items = [suggestion._asdict() for suggestion in suggestions]
    return JsonResponse({"items": items}, headers={"Cache-Control": "private, no-store"})


@router.get("/search-history", response=Page[SearchOut], auth=router.token_required)
def list_searches(request: TokenRequest, response: HttpResponse) -> dict[str, Any]:
    """Your latest searches that found something, newest first."""
    add_never_cache_headers(response)
    return {"items": history.searches_of(request.auth)}


@router.delete("/search-history", response={204: None}, auth=router.token_required)
def clear_searches(request: TokenRequest, text: str | None = None) -> Status[None]:
    """Forgets them all, or only `text`."""
    history.clear_searches(request.auth, text)
    return NO_CONTENT
