"""Book cards as HTML, remembered by everything they are made from, so that none is ever stale."""

from functools import lru_cache
from typing import Any, NamedTuple

from django.template import Context, Engine, Template
from django.utils.safestring import SafeString
from django.utils.translation import get_language

from shop.catalogue.models import Book
from shop.storefront import details

NOT_ON_A_CARD = {"description", "added_at", "saved_at", "popularity"}
COLUMNS = [f.attname for f in Book._meta.concrete_fields if f.attname not in NOT_ON_A_CARD]


class Card(NamedTuple):
    sku: str
    html: SafeString


def cards(ids: list[int]) -> list[Card]:
    """The listed books among these, in the same order."""
    rows = {row[0]: row for row in Book.objects.listed().filter(pk__in=ids).values_list(*COLUMNS)}
    template = Engine.get_default().get_template("shop/_card.html")
    style = get_language(), details.current().currency
    return [_card(rows[pk], template, style) for pk in ids if pk in rows]


@lru_cache(maxsize=4096)
def _card(row: tuple[Any, ...], template: Template, language_and_currency: object) -> Card:
    book = Book.from_db(Book.objects.db, COLUMNS, row)
    return Card(book.sku, template.render(Context({"book": book})))
