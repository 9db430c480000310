"""The names on a book's page, and the shelves of related books below it.

The reads are raw SQL: the ORM takes longer to build such queries than MySQL to run them.
"""

from functools import lru_cache
from typing import NamedTuple

from core.batches import grouped
from core.db import fetch
from shop.catalogue.cards import Card, cards_of
from shop.catalogue.models import Author, Book, Label, Publisher, Role, Series, Tag

SHELF_SIZE = 6

NAMES = """
    SELECT 'author', position, author_id, name, role, NULL FROM shop_credit
    JOIN shop_author author ON author.id = author_id WHERE book_id = %s
    UNION ALL SELECT 'tag', 0, 0, name, NULL, slug FROM shop_book_tags
    JOIN shop_tag tag ON tag.id = tag_id WHERE book_id = %s
    UNION ALL SELECT 'series', 0, id, name, NULL, NULL FROM shop_series WHERE id = %s
    UNION ALL SELECT 'publisher', 0, id, name, NULL, NULL FROM shop_publisher WHERE id = %s"""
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


def detail_of(book: Book) -> BookDetail:
    rows = fetch(NAMES, book.pk, book.pk, book.series_id, book.publisher_id)
    names = grouped((kind, row) for kind, *row in rows)
    credits = [(pk, name, role) for _position, pk, name, role, _slug in sorted(names["author"])]
    tags = sorted((slug, name) for _position, _pk, name, _role, slug in names["tag"])
    in_series = [pk for (pk,) in fetch(IN_SERIES, book.series_id)] if book.series_id else []
    same_series = _nearby_in_series(book.pk, in_series)
    by_author = fetch(BY_AUTHOR, credits[0][0], book.pk, 2 * SHELF_SIZE) if credits else []
    return BookDetail(
        [Contributor(*_link(Author(pk=pk, name=name)), Role(role)) for pk, name, role in credits],
        [_tag_link(slug, name) for slug, name in tags],
        next((_link(Series(pk=row[1], name=row[2])) for row in names["series"]), None),
        next((_link(Publisher(pk=row[1], name=row[2])) for row in names["publisher"]), None),
        same_series,
        [pk for (pk,) in by_author if pk not in same_series][:SHELF_SIZE],
    )


def _link(label: Label) -> Link:
    return Link(label.name, label.get_absolute_url())


@lru_cache(maxsize=4096)  # A book may have dozens of tags, and the common ones recur.
def _tag_link(slug: str, name: str) -> Link:
    return _link(Tag(slug=slug, name=name))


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
