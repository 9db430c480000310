"""Which listed books are on which author's, series', publisher's and tag's page. Holds no text."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from analytics.sessionizer.uris import decode
from core.words import count_words
from shop.catalogue.models import Author, Book, Credit, Publisher, Series, Tag, Tagging

BATCH = 900  # From 1,000 ids, MariaDB joins a temporary table instead of using the index.
NEIGHBOURS = 6

Label = type[Author | Series | Publisher | Tag]


@dataclass(slots=True, eq=False)
class Shelf:
    page: str
    name_words: int
    cards: list["Card"] = field(default_factory=list)


@dataclass(slots=True, eq=False)
class Card:
    page: str
    words: int
    shelves: list[Shelf] = field(default_factory=list)
    first_author: Shelf | None = None
    series: Shelf | None = None
    place_in_series: int = 0

    def neighbours(self) -> list["Card"]:
        """Those that a book's page shows as in the same series, and by the same author."""
        shown = [self]
        if self.series:
            volumes = self.series.cards
            start = max(0, min(self.place_in_series - 2, len(volumes) - NEIGHBOURS - 1))
            shown = volumes[start : start + NEIGHBOURS + 1]
        by_author = self.first_author.cards if self.first_author else []
        return [*shown, *islice((card for card in by_author if card not in shown), NEIGHBOURS)]


class Shelves:
    def __init__(self) -> None:
        self.cards: dict[int, Card] = {}
        self._shelves: dict[tuple[Label, int], Shelf] = {}
        while ids := self._read_cards(after=next(reversed(self.cards), 0)):
            self._read_labels(ids)
        self._read_series()

    def of_kind(self, *kinds: Label) -> Iterator[Shelf]:
        return (shelf for (kind, _pk), shelf in self._shelves.items() if kind in kinds)

    def _read_cards(self, after: int) -> list[int]:
        books = Book.objects.listed().filter(pk__gt=after).order_by("pk")
        rows = books.values_list("pk", "sku", "title", "byline", "publisher", "publisher__name")
        ids = []
        for pk, sku, title, byline, publisher, name in rows[:BATCH]:
            page = decode(Book(sku=sku).get_absolute_url())
            self.cards[pk] = Card(page, count_words(f"{title} {byline}"))
            ids.append(pk)
            if publisher:
                self._shelve(pk, Publisher, publisher, name=name)
        return ids

    def _read_labels(self, ids: list[int]) -> None:
        credits = Credit.objects.filter(book__in=ids).order_by("book_id", "position")
        for book, author, name in credits.values_list("book", "author", "author__name"):
            shelf = self._shelve(book, Author, author, name=name)
            self.cards[book].first_author = self.cards[book].first_author or shelf
        tags = Tagging.objects.filter(book__in=ids).order_by("book_id", "tag_id")
        for book, tag, name, slug in tags.values_list("book", "tag", "tag__name", "tag__slug"):
            self._shelve(book, Tag, tag, name=name, slug=slug)

    def _read_series(self) -> None:
        volumes = Book.objects.listed().exclude(series=None).in_reading_order()
        for book, series, name in volumes.values_list("pk", "series", "series__name").iterator():
            if card := self.cards.get(book):  # Unless it was listed a moment ago.
                card.series = self._shelve(book, Series, series, name=name)
                card.place_in_series = len(card.series.cards) - 1

    def _shelve(self, book: int, kind: Label, pk: int, **fields: str) -> Shelf:
        if (shelf := self._shelves.get((kind, pk))) is None:
            path = kind(pk=pk, **fields).get_absolute_url().partition("?")[0]
            shelf = self._shelves[kind, pk] = Shelf(decode(path), count_words(fields["name"]))
        shelf.cards.append(self.cards[book])
        self.cards[book].shelves.append(shelf)
        return shelf
