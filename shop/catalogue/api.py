from decimal import Decimal
from typing import Any

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Query, Router, Schema

from accounts.requests import TOKEN_OPTIONAL
from core.paging import Window
from shop.catalogue import tag_index
from shop.catalogue.expression import Expression
from shop.catalogue.models import Book, BookQuerySet, Tag
from shop.catalogue.search import books_matching
from shop.storefront import details

router = Router(tags=["catalogue"], auth=TOKEN_OPTIONAL)


class BookOut(Schema):
    sku: str
    title: str
    authors: list[str]
    isbn: str | None
    year: int | None
    language: str
    description: str
    tags: list[str]
    price: Decimal | None
    currency: str
    stock: int

    @staticmethod
    def resolve_authors(book: Book) -> list[str]:
        return [credit.author.name for credit in book.credits.all()]

    @staticmethod
    def resolve_isbn(book: Book) -> str | None:
        return book.isbn or None

    @staticmethod
    def resolve_tags(book: Book) -> list[str]:
        return sorted(tag.slug for tag in book.tags.all())

    @staticmethod
    def resolve_currency(book: Book) -> str:
        return details.current().currency


class BookList(Schema):
    count: int
    items: list[BookOut]


class TagOut(Schema):
    slug: str
    name: str
    count: int


class TagList(Schema):
    items: list[TagOut]


def _books() -> BookQuerySet:
    return Book.objects.listed().prefetch_related("credits__author", "tags")


@router.get("/books", response=BookList)
def list_books(
    request: HttpRequest, window: Query[Window], tags: str = "", q: str = "", isbn: str = ""
) -> dict[str, Any]:
    """In `tags`, `,` is AND, `|` is OR and binds tighter, and a leading `-` is NOT."""
    ids = tag_index.match(Expression.parse(tags), within=books_matching(q, isbn)).ids
    books = _books().filter(pk__in=ids[window.rows]).order_by("pk")
    # A list, since a query run while the answer is validated would hide an outage as a 500.
    return {"count": len(ids), "items": list(books)}


@router.get("/books/{sku}", response=BookOut)
def get_book(request: HttpRequest, sku: str) -> Book:
    return get_object_or_404(_books(), sku=sku)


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
