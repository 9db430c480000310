"""Books' covers and cards as HTML. Cards are cached by the catalogue's version."""

from typing import Any, NamedTuple

from django.template import engines
from django.utils.safestring import SafeString

from core.cache.memory import cached_each
from core.cache.topics import CATALOGUE
from core.cache.versions import version_of
from core.db import placeholders
from shop.catalogue.models import Book


class Card(NamedTuple):
    pk: int
    sku: str
    html: str


def macros() -> Any:
    """`cover` and `card`."""
    template: Any = engines["jinja"].get_template("shop/catalogue/_books.jinja")
    return template.template.module


def cards_of(ids: list[int], *, numbered: bool = False) -> list[Card]:
    """Of the listed books among these, in order. `numbered` adds their numbers in a series."""

    def render(missing: list[int]) -> dict[int, Card]:
        card = macros().card
        return {
            book.pk: Card(book.pk, book.sku, SafeString(card(book, numbered)))
            for book in books_for_cards(missing)
        }

    found = cached_each(("card", numbered), version_of(CATALOGUE), ids, render)
    return [found[pk] for pk in ids if pk in found]


def books_for_cards(ids: list[int]) -> list[Book]:
    """The listed books among these, in the same order, with only what a card shows."""
    select = f"SELECT id, {', '.join(Book.CARD_FIELDS)} FROM shop_book WHERE is_listed AND id IN"
    found = {book.pk: book for book in Book.objects.raw(f"{select} {placeholders(ids)}", ids)}
    return [found[pk] for pk in ids if pk in found]
