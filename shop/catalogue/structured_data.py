"""A book as schema.org JSON-LD, for search engines."""

import json
from collections.abc import Sequence
from typing import Any

from django.http import HttpRequest
from django.utils.safestring import SafeString, mark_safe

from core.batches import grouped
from shop.catalogue.detail import BookDetail, Contributor, Link
from shop.catalogue.models import (
    Availability,
    Book,
    Edition,
    EditionFormat,
    Role,
)
from shop.storefront.money import round_money
from shop.storefront.queries import shop_details, site_url

SCHEMA = "https://schema.org"
# With these characters escaped, no text can end the script element or open a comment in it.
ESCAPES = {ord(character): f"\\u{ord(character):04x}" for character in "<>&"}


AVAILABILITY = {
    Availability.IN_STOCK: "InStock",
    Availability.EBOOK: "InStock",
    Availability.PREORDER: "PreOrder",
}
BOOK_FORMATS: dict[str, str] = {
    EditionFormat.HARDBACK: "Hardcover",
    EditionFormat.PAPERBACK: "Paperback",
    EditionFormat.EBOOK: "EBook",
}
# schema.org has a property for each of these. Any other role is a "contributor".
OWN_PROPERTY = {Role.AUTHOR, Role.TRANSLATOR, Role.ILLUSTRATOR, Role.EDITOR}


def book_json_ld(
    request: HttpRequest, book: Book, detail: BookDetail, editions: Sequence[Edition]
) -> SafeString:
    def thing(kind: str, named: Link | Contributor | None) -> dict[str, str] | None:
        if named is None:
            return None
        return {"@type": kind, "name": named.name, "url": site_url(request, named.url)}

    url, picture = site_url(request, book.get_absolute_url()), book.cover_picture
    offers = [_offer(request, edition) for edition in editions if edition.is_for_sale]
    people = grouped(
        (each.role.value if each.role in OWN_PROPERTY else "contributor", thing("Person", each))
        for each in detail.contributors
    )
    facts = {
        "@context": SCHEMA,
        "@type": ["Book", "Product"] if offers else "Book",
        "name": book.title,
        "url": url,
        "sku": book.sku if offers else None,
        "isbn": book.isbn,
        **people,
        "publisher": thing("Organization", detail.publisher),
        "isPartOf": thing("BookSeries", detail.series),
        "position": detail.series and book.series_number,
        "datePublished": f"{book.year:04}" if book.year and book.year > 0 else None,
        "inLanguage": book.language,
        "description": book.description_text,
        "keywords": [tag.name for tag in detail.tags],
        "image": picture and site_url(request, picture.url),
        "offers": offers,
    }
    return mark_safe(json.dumps(_known(facts), ensure_ascii=False).translate(ESCAPES))


def _known(facts: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in facts.items() if value}


def _offer(request: HttpRequest, edition: Edition) -> dict[str, Any]:
    shop, price, availability = shop_details(), edition.current_price, edition.availability
    assert price is not None and availability
    book_format = BOOK_FORMATS.get(edition.format)
    offered = {"@type": "Book", "bookFormat": f"{SCHEMA}/{book_format}", "isbn": edition.isbn}
    return _known(
        {
            "@type": "Offer",
            "name": edition.name or edition.get_format_display(),
            "sku": edition.sku,
            "gtin13": edition.isbn,
            "url": site_url(request, edition.get_absolute_url()),
            "price": str(round_money(price, shop.currency)),
            "priceCurrency": shop.currency,
            "priceValidUntil": edition.is_reduced
            and edition.sale_until
            and str(edition.sale_until),
            "availability": f"{SCHEMA}/{AVAILABILITY.get(availability, 'OutOfStock')}",
            "availabilityStarts": edition.is_forthcoming and str(edition.release_date),
            "itemCondition": f"{SCHEMA}/{'Used' if edition.is_used else 'New'}Condition",
            "itemOffered": book_format and _known(offered),
            "seller": {"@type": "Organization", "name": shop.name},
        }
    )
