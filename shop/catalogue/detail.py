"""The names on a book's page, and the shelves of related books below it.

The reads are raw SQL: building them in the ORM took longer than all the rest of the page.
"""

from functools import lru_cache, partial
from typing import NamedTuple

from core.cache.memory import cached
from core.cache.versions import version_of
from core.db import fetch
from shop.catalogue.cards import Card, cards_of
from shop.catalogue.models import Author, Book, Label, Publisher, Role, Series, Tag
from shop.catalogue.queries import books_by_sku
from shop.catalogue.versions import CATALOGUE

SHELF_SIZE = 6

CREDITS = """
    SELECT author_id, name, role FROM shop_credit JOIN shop_author author ON author.id = author_id
    WHERE book_id = %s ORDER BY position"""
TAGS = "SELECT slug, name FROM shop_book_tags JOIN shop_tag t ON t.id = tag_id WHERE book_id = %s"
IN_SERIES = """
    SELECT id FROM shop_book WHERE series_id = %s AND is_listed
    ORDER BY series_position IS NULL, series_position, year IS NULL, year, id"""
BY_AUTHOR = """
    SELECT book_id FROM shop_credit JOIN shop_book book ON book.id = book_id
    WHERE author_id = %s AND is_listed AND book_id <> %s ORDER BY book_id LIMIT %s"""


class Link(NamedTuple):
    name: str
    url: str


class Contributor(NamedTuple):
    name: str
    url: str
    role: Role


class BookDetail(NamedTuple):
    contributors: list[Contributor]
    tags: list[Link]
    series: Link | None
    publisher: Link | None
    same_series: list[int]
    same_author: list[int]


class RelatedBooks(NamedTuple):
    """The three shelves on a book's page. No book is on two of them."""

    same_series: list[Card]
    same_author: list[Card]
    recommended: list[Card]


def book_for_page(sku: str) -> Book | None:
    """The listed book with this SKU: its own, an edition's, or a merged book's."""
    for book in Book.objects.raw("SELECT * FROM shop_book WHERE sku = %s AND is_listed", [sku]):
        return book
    return books_by_sku(Book.objects.listed(), [sku]).get(sku)


def detail_of(book: Book) -> BookDetail:
    return cached(("detail", book.pk), version_of(CATALOGUE), partial(_detail, book))


def _detail(book: Book) -> BookDetail:
    credits = fetch(CREDITS, book.pk)
    in_series = [pk for (pk,) in fetch(IN_SERIES, book.series_id)] if book.series_id else []
    same_series = _nearby_in_series(book.pk, in_series)
    by_author = fetch(BY_AUTHOR, credits[0][0], book.pk, 2 * SHELF_SIZE) if credits else []
    return BookDetail(
        [Contributor(*_link(Author(pk=pk, name=name)), Role(role)) for pk, name, role in credits],
        [_tag_link(slug, name) for slug, name in sorted(fetch(TAGS, book.pk))],
        _link_by_id(Series, book.series_id),
        _link_by_id(Publisher, book.publisher_id),
        same_series,
        [pk for (pk,) in by_author if pk not in same_series][:SHELF_SIZE],
    )


def _link(label: Label) -> Link:
    return Link(label.name, label.get_absolute_url())


@lru_cache(maxsize=4096)  # A book may have dozens of tags, and the common ones recur.
def _tag_link(slug: str, name: str) -> Link:
    return _link(Tag(slug=slug, name=name))


def _link_by_id(model: type[Series | Publisher], pk: int | None) -> Link | None:
    rows = fetch(f"SELECT name FROM {model._meta.db_table} WHERE id = %s", pk) if pk else []
    return next((_link(model(pk=pk, name=name)) for (name,) in rows), None)


def _nearby_in_series(pk: int, series: list[int]) -> list[int]:
    """One shelf of the series' other books, starting two before this one."""
    others = [other for other in series if other != pk]
    here = series.index(pk) if pk in series else 0
    start = max(0, min(here - 2, len(others) - SHELF_SIZE))
    return others[start : start + SHELF_SIZE]


def related_books(book: Book, detail: BookDetail, recommended: list[int]) -> RelatedBooks:
    """`recommended` holds book ids, best first. Some may have been unlisted."""
    shown = {book.pk, *detail.same_series, *detail.same_author}
    others = [pk for pk in recommended if pk not in shown]
    cards = cards_of([*detail.same_author, *others[:SHELF_SIZE]])
    if len(cards) < len(detail.same_author) + SHELF_SIZE and others[SHELF_SIZE:]:
        cards += cards_of(others[SHELF_SIZE : 2 * SHELF_SIZE])
    by_author = [card for card in cards if card.pk in detail.same_author]
    in_series = cards_of(detail.same_series, numbered=True)
    return RelatedBooks(in_series, by_author, cards[len(by_author) :][:SHELF_SIZE])
