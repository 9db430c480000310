"""Finds listed books by words and tags, sorts them, and loads a page of them."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from django.db import connection
from django.db.models import TextChoices
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from core.db import placeholders
from core.errors import Invalid
from core.images import Picture
from shop.catalogue.api import credit_fields, edition_fields
from shop.catalogue.isbn import read_isbn
from shop.catalogue.models import Author, Book, Credit, Publisher, Series
from shop.catalogue.queries import editions_of_books
from shop.catalogue.summary import main_edition
from shop.catalogue.tag_expression import Expression
from shop.search.bitmaps import books_matching
from shop.search.current import current_index
from shop.search.figures import FROM_PRICE, MISSING, POPULARITY, YEAR
from shop.search.filters import Filters
from shop.search.index import Facet, Index, TagIndex
from shop.search.models import MAX_QUERY_LENGTH
from shop.search.postings import Mask, Numbers
from shop.search.relevance import Match, match
from shop.search.signals import found_nothing, searched
from shop.storefront.queries import shop_details, site_url

ANY_TAGS, NO_FILTERS = Expression(), Filters()


class Sort(TextChoices):
    RELEVANCE = "relevance", _("Best match")
    POPULARITY = "popularity", _("Most popular")
    NEWEST = "newest", _("Newest")
    ADDED = "added", _("Recently added")
    PRICE = "price", _("Price, low to high")
    PRICE_DOWN = "-price", _("Price, high to low")


@dataclass(frozen=True, eq=False)
class Results:
    index: Index
    books: Mask
    text: str
    match: Match | None

    @cached_property
    def count(self) -> int:
        return int(np.count_nonzero(self.books))

    @property
    def guess(self) -> str:
        """The words searched for instead of those typed or, unless `corrected`, besides them."""
        return self.match.guess if self.match and self.count else ""

    @property
    def corrected(self) -> bool:
        return self.match is not None and self.match.corrected

    @property
    def dropped(self) -> tuple[str, ...]:
        return self.match.dropped if self.match and self.count else ()

    @property
    def count_by_words(self) -> int:
        """Without the tags and filters."""
        return int(np.count_nonzero(self.match.books)) if self.match else 0

    @property
    def is_missed(self) -> bool:
        """The shop may lack what the words ask for."""
        return self.match is not None and (self.match.is_doubtful or not self.count_by_words)

    def facets(self, limit: int) -> list[Facet]:
        return self.index.tags.facets(self.books, limit)

    def ids(self, sort: Sort, rows: slice, *, price: int = FROM_PRICE) -> list[int]:
        """These rows of the sorted ids. Only they are sorted, so every page costs the same.

        `price` is the one that the list shows.
        """
        ids, size = np.flatnonzero(self.books), self.index.size
        start, stop, _step = rows.indices(len(ids))
        if start >= stop:
            return []
        # One number holds a book's rank and then its id, which breaks ties.
        id_bits = size.bit_length()
        last = 2 ** (62 - id_bits)
        latest_first = sort in (Sort.NEWEST, Sort.ADDED)
        ranks = np.minimum(self._ranks(ids, sort, price, last), last, dtype=np.int64)
        keys = (ranks << id_bits) + (size - ids if latest_first else ids)
        keys.partition(stop - 1)
        if start:
            keys[:stop].partition(start)
        found = np.sort(keys[start:stop]) & (2**id_bits - 1)
        ordered: list[int] = (size - found if latest_first else found).tolist()
        return ordered

    def _ranks(self, ids: Numbers, sort: Sort, price: int, last: int) -> Numbers:
        """The book with the lowest rank comes first."""
        figures = self.index.figures
        match sort:
            case Sort.RELEVANCE if self.match:
                return (self.match.scores(ids) * -10_000).astype(np.int64)
            case Sort.POPULARITY:
                return -figures.row(POPULARITY)[ids]
            case Sort.NEWEST:
                return -figures.row(YEAR)[ids]
            case Sort.PRICE:
                prices = figures.row(price)[ids]
                return np.where(prices == MISSING, last, prices)
            case Sort.PRICE_DOWN:
                return -figures.row(price)[ids]
            case _:
                return np.zeros_like(ids)

    def send_signal(self, request: HttpRequest) -> None:
        if self.text and self.count:
            searched.send_robust(Results, request=request, text=self.text, corrected=self.corrected)
        if self.is_missed:
            found_nothing.send_robust(Results, request=request, text=self.text)


def check_length(text: str) -> None:
    if len(text) > MAX_QUERY_LENGTH:
        raise Invalid(_("Search for at most %(limit)d characters.") % {"limit": MAX_QUERY_LENGTH})


def find_books(
    text: str = "", tags: Expression = ANY_TAGS, filters: Filters = NO_FILTERS, *, isbn: str = ""
) -> Results:
    """The listed books that match all of these. Each may be left out."""
    check_length(text := text.strip())
    index = current_index()
    books = books_matching(index, tags)
    if filters:
        books = books & filters.books(index.figures)
    if isbn:
        books = books & index.figures.with_isbn(read_isbn(isbn))
    # Words are matched in the whole shop, so that choosing a tag never changes what they mean.
    found = match(index, text) if text else None
    return Results(index, books & found.books if found else books, text, found)


def find_as_you_type(text: str, limit: int) -> list[int]:
    """The ids of the best listed books for a partly typed query."""
    return match(current_index(), text.strip()[:MAX_QUERY_LENGTH], is_typing=True).best(limit)


BOOKS_SQL = f"""
    SELECT book.id, sku, title, year, language, description, series.name AS series,
        series_position, publisher.name AS publisher, cover,
        (ebook_file <> '' OR has_chapters) AS has_ebook
    FROM {Book._meta.db_table} book
    LEFT JOIN {Series._meta.db_table} series ON series.id = series_id
    LEFT JOIN {Publisher._meta.db_table} publisher ON publisher.id = publisher_id
    WHERE is_listed AND book.id IN"""
AUTHORS_SQL = f"""
    SELECT book_id, position, name, role FROM {Credit._meta.db_table}
    JOIN {Author._meta.db_table} author ON author.id = author_id
    WHERE book_id IN"""


def books_for_api(request: HttpRequest, ids: list[int], tags: TagIndex) -> list[dict[str, Any]]:
    """The listed books among these, in the same order, each as `GET /books/SKU` gives it.

    Raw SQL pays in the search benchmark: models and a schema take ten times as long for a hundred
    books, which have some three thousand tags between them.
    """
    if not ids:
        return []
    among = placeholders(ids)
    authors = defaultdict(list)
    with connection.cursor() as cursor:
        cursor.execute(f"{AUTHORS_SQL} {among}", ids)
        for pk, _position, name, role in sorted(cursor.fetchall()):
            authors[pk].append((name, role))
        cursor.execute(f"{BOOKS_SQL} {among}", ids)
        _id, *columns = (column[0] for column in cursor.description)
        books = {pk: dict(zip(columns, row, strict=True)) for pk, *row in cursor.fetchall()}
    slugs, editions = tags.slugs_of(ids), editions_of_books(ids)
    currency = shop_details().currency

    def item(pk: int, book: dict[str, Any]) -> dict[str, Any]:
        position, has_ebook = book["series_position"], book.pop("has_ebook")
        main = main_edition(book["sku"], editions[pk])
        return book | {
            **credit_fields(authors[pk]),
            "series_position": None if position is None else float(position),
            "cover": site_url(request, Picture(book["cover"]).url) if book["cover"] else None,
            "tags": slugs[pk],
            **edition_fields(request, editions[pk], main, has_ebook=has_ebook, currency=currency),
        }

    return [item(pk, books[pk]) for pk in ids if pk in books and editions[pk]]
