from decimal import Decimal

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Router, Schema

from accounts.requests import TOKEN_OPTIONAL
from shop.catalogue.models import Book, BookQuerySet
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


def api_books() -> BookQuerySet:
    return Book.objects.listed().prefetch_related("credits__author", "tags")


@router.get("/books/{sku}", response=BookOut)
def get_book(request: HttpRequest, sku: str) -> Book:
    return get_object_or_404(api_books(), sku=sku)
