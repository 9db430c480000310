"""The API's book, with its editions."""

from datetime import date
from decimal import Decimal
from typing import Any

from django.http import HttpRequest
from ninja import Field, Schema

from accounts.auth import ScopedRouter
from shop.catalogue import queries
from shop.catalogue.models import Book, Condition, Edition, EditionFormat, Role
from shop.storefront.money import round_money
from shop.storefront.queries import shop_details, site_url

router = ScopedRouter("shop", tags=["catalogue"], is_public=True)


class EditionOut(Schema):
    sku: str
    format: EditionFormat
    condition: Condition
    note: str
    signed: bool
    isbn: str | None
    price: Decimal | None = Field(description="What a buyer pays now.")
    list_price: Decimal | None
    stock: int
    release_date: date | None
    weight: int | None = Field(description="In grams.")
    pages: int | None
    cover: str | None = Field(description="Only if it has one of its own.")


class ContributorOut(Schema):
    name: str
    role: Role


class BookOut(Schema):
    sku: str
    title: str
    authors: list[str]
    contributors: list[ContributorOut]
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
    editions: list[EditionOut]


def credit_fields(credits: list[tuple[str, str]]) -> dict[str, Any]:
    """From names and roles, in the order of the byline."""
    return {
        "authors": [name for name, _role in credits],
        "contributors": [{"name": name, "role": role} for name, role in credits],
    }


def edition_fields(
    request: HttpRequest,
    editions: list[Edition],
    chosen: Edition,
    *,
    has_ebook: bool,
    currency: str,
) -> dict[str, Any]:
    """The fields of `BookOut` that come from editions."""

    def amount(price: Decimal | None) -> str | None:
        return None if price is None else str(round_money(price, currency))

    def item(edition: Edition) -> dict[str, Any]:
        picture = edition.cover_picture
        is_ready = has_ebook or not edition.is_ebook or edition.is_forthcoming
        return {
            "sku": edition.sku,
            "format": edition.format,
            "condition": edition.condition,
            "note": edition.note,
            "signed": edition.is_signed,
            "isbn": edition.isbn or None,
            "price": amount(edition.current_price) if is_ready else None,
            "list_price": amount(edition.price),
            "stock": edition.stock,
            "release_date": edition.release_date,
            "weight": edition.weight,
            "pages": edition.pages,
            "cover": site_url(request, picture.url) if picture else None,
        }

    items = [item(edition) for edition in editions]
    own = items[editions.index(chosen)]
    return {
        **{name: own[name] for name in ("isbn", "price", "stock")},
        **({"cover": own["cover"]} if own["cover"] else {}),
        "ebook_price": next((i["price"] for i in items if i["format"] == "ebook"), None),
        "currency": currency,
        "editions": items,
    }


@router.get("/books/{sku}", response=BookOut)
def get_book(request: HttpRequest, sku: str) -> dict[str, Any]:
    """By the SKU of the book or of any edition.

    `isbn`, `price` and `stock` are that edition's. For a book, they are its first print edition's.
    """
    book = queries.book_or_404(Book.objects.listed().select_related("series", "publisher"), sku)
    editions, picture = queries.editions_of(book), book.cover_picture
    chosen, currency = queries.chosen_edition(book.sku, editions, sku), shop_details().currency
    return {
        **{
            name: getattr(book, name)
            for name in ("title", "series_position", "year", "language", "description")
        },
        "sku": sku if sku == chosen.sku else book.sku,
        "series": book.series and book.series.name,
        "publisher": book.publisher and book.publisher.name,
        "cover": picture and site_url(request, picture.url),
        "tags": sorted(book.tags.values_list("slug", flat=True)),
        **credit_fields(list(book.credits.values_list("author__name", "role"))),
        **edition_fields(request, editions, chosen, has_ebook=book.has_ebook, currency=currency),
    }
