"""The API's book."""

from decimal import Decimal
from typing import Any

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Schema

from accounts.auth import ScopedRouter
from shop.catalogue.models import Book
from shop.storefront.money import round_money
from shop.storefront.queries import shop_details, site_url

router = ScopedRouter("shop", tags=["catalogue"], is_public=True)


class BookOut(Schema):
    sku: str
    title: str
    authors: list[str]
    series: str | None
    series_position: float | None
    publisher: str | None
    cover: str | None
    isbn: str | None
    year: int | None
    language: str
    description: str
    tags: list[str]
    price: Decimal | None
    ebook_price: Decimal | None
    currency: str
    stock: int

    @staticmethod
    def resolve_authors(book: Book) -> list[str]:
        return [credit.author.name for credit in book.credits.all()]

    @staticmethod
    def resolve_series(book: Book) -> str | None:
        return book.series.name if book.series else None

    @staticmethod
    def resolve_publisher(book: Book) -> str | None:
        return book.publisher.name if book.publisher else None

    @staticmethod
    def resolve_cover(book: Book, context: dict[str, Any]) -> str | None:
        picture = book.cover_picture
        return site_url(context["request"], picture.url) if picture else None

    @staticmethod
    def resolve_price(book: Book) -> Decimal | None:
        return _rounded_price(book.price)

    @staticmethod
    def resolve_ebook_price(book: Book) -> Decimal | None:
        return _rounded_price(book.ebook_price) if book.sells_ebook else None

    @staticmethod
    def resolve_isbn(book: Book) -> str | None:
        return book.isbn or None

    @staticmethod
    def resolve_tags(book: Book) -> list[str]:
        return sorted(tag.slug for tag in book.tags.all())

    @staticmethod
    def resolve_currency(book: Book) -> str:
        return shop_details().currency


def _rounded_price(price: Decimal | None) -> Decimal | None:
    return None if price is None else round_money(price, shop_details().currency)


@router.get("/books/{sku}", response=BookOut)
def get_book(request: HttpRequest, sku: str) -> Book:
    books = Book.objects.listed().select_related("series", "publisher")
    return get_object_or_404(books.prefetch_related("credits__author", "tags"), sku=sku)
