from typing import Any

from django.http import HttpRequest
from ninja import Query, Router, Schema

from accounts.requests import TOKEN_OPTIONAL
from core.paging import Window
from shop.catalogue import tag_index
from shop.catalogue.api import BookOut, api_books
from shop.catalogue.expression import Expression
from shop.catalogue.models import Tag
from shop.catalogue.search import books_matching

router = Router(tags=["catalogue"], auth=TOKEN_OPTIONAL)


class BookList(Schema):
    count: int
    items: list[BookOut]


class TagOut(Schema):
    slug: str
    name: str
    count: int


class TagList(Schema):
    items: list[TagOut]


@router.get("/books", response=BookList)
def list_books(
    request: HttpRequest, window: Query[Window], tags: str = "", q: str = "", isbn: str = ""
) -> dict[str, Any]:
    """In `tags`, `,` is AND, `|` is OR and binds tighter, and a leading `-` is NOT."""
    ids = tag_index.match(Expression.parse(tags), within=books_matching(q, isbn)).ids
    books = api_books().filter(pk__in=ids[window.rows]).order_by("pk")
    # A list, since a query run while the answer is validated would hide an outage as a 500.
    return {"count": len(ids), "items": list(books)}


@router.get("/tags", response=TagList)
def list_tags(
    request: HttpRequest, window: Query[Window], tags: str = "", q: str = ""
) -> dict[str, Any]:
    """The tags on the books that `tags` and `q` select, commonest first."""
    matches = tag_index.match(Expression.parse(tags), within=books_matching(q), count_tags=True)
    counts = matches.tag_counts
    slugs = sorted(counts, key=lambda slug: (-counts[slug], slug))[window.rows]
    names = dict(Tag.objects.filter(slug__in=slugs).values_list("slug", "name"))
    return {
        "items": [{"slug": s, "name": names[s], "count": counts[s]} for s in slugs if s in names]
    }
