"""A book as schema.org JSON-LD, for search engines."""

import json
from collections.abc import Sequence
from typing import Any

from django.http import HttpRequest
from django.utils.safestring import SafeString, mark_safe

from shop.catalogue.models import Author, Book, Format, Tag
from shop.storefront.money import round_money
from shop.storefront.queries import shop_details, site_url

SCHEMA = "https://schema.org"
# With these characters escaped, no text can end the script element or open a comment in it.
ESCAPES = {ord(character): f"\\u{ord(character):04x}" for character in "<>&"}


def book_json_ld(
    request: HttpRequest, book: Book, authors: Sequence[Author], tags: Sequence[Tag]
) -> SafeString:
    def thing(kind: str, named: Any) -> dict[str, str] | None:
        if named is None:
            return None
        url = site_url(request, named.get_absolute_url())
        return {"@type": kind, "name": named.name, "url": url}

    url, picture = site_url(request, book.get_absolute_url()), book.cover_picture
    offers = [_offer(book, format, url) for format in Format if book.sells(format)]
    facts = {
        "@context": SCHEMA,
        "@type": ["Book", "Product"] if offers else "Book",
        "name": book.title,
        "url": url,
        "sku": book.sku if offers else None,
        "isbn": book.isbn,
        "author": [thing("Person", author) for author in authors],
        "publisher": thing("Organization", book.publisher),
        "isPartOf": thing("BookSeries", book.series),
        "position": book.series and book.series_number,
        "datePublished": f"{book.year:04}" if book.year and book.year > 0 else None,
        "inLanguage": book.language,
        "description": book.description,
        "keywords": [tag.name for tag in tags],
        "image": picture and site_url(request, picture.url),
        "offers": offers,
    }
    known = {name: value for name, value in facts.items() if value}
    return mark_safe(json.dumps(known, ensure_ascii=False).translate(ESCAPES))


def _offer(book: Book, format: Format, url: str) -> dict[str, Any]:
    shop, price = shop_details(), book.price_of(format)
    assert price is not None
    in_stock = format == Format.EBOOK or book.stock
    return {
        "@type": "Offer",
        "name": str(format.label),
        "url": url,
        "price": str(round_money(price, shop.currency)),
        "priceCurrency": shop.currency,
        "availability": f"{SCHEMA}/{'InStock' if in_stock else 'OutOfStock'}",
        "seller": {"@type": "Organization", "name": shop.name},
    }
