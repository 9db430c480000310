"""A book with all that the catalogue says of it, in one query, and its neighbours in another."""

from dataclasses import dataclass
from typing import Any, Self

from django.db.models import BigIntegerField, OuterRef, QuerySet, Subquery, Value
from django.db.models.functions import Coalesce

from core.db import rows_of
from core.prepared import prepared
from shop.catalogue.models import Author, Book, Credit, Tag, Tagging

SHELF = 6


def portrayed() -> QuerySet[Book]:
    """Listed books, with the columns that `Portrait.of` reads."""
    credits = Credit.objects.filter(book=OuterRef("pk"))
    series = Book.objects.listed().filter(series=OuterRef("series"))
    books = Book.objects.listed().select_related("series", "publisher")
    return books.annotate(
        author_rows=rows_of(credits, "position", "author", "author__name"),
        tag_rows=rows_of(Tagging.objects.filter(book=OuterRef("pk")), "tag__slug", "tag__name"),
        series_rows=rows_of(series, "series_position", "year", "pk"),
    )


@dataclass(frozen=True)
class Portrait:
    """Its authors and tags have only what a link to them needs."""

    book: Book
    authors: list[Author]
    tags: list[Tag]
    series_ids: list[int]  # In reading order.

    @classmethod
    def of(cls, book: Any) -> Self:
        return cls(
            book,
            [Author(pk=pk, name=name) for _position, pk, name in sorted(book.author_rows or [])],
            [Tag(slug=slug, name=name) for slug, name in sorted(book.tag_rows or [])],
            [row[-1] for row in sorted(book.series_rows or [], key=_nulls_last)],
        )


@dataclass(frozen=True)
class Neighbours:
    """Three shelves, with no book on two of them."""

    same_series: list[Book]
    same_author: list[Book]
    proposed: list[Book]


def neighbours(portrait: Portrait, proposed: list[int]) -> Neighbours:
    """`proposed` is ids for the third shelf, best first."""
    book, series = portrait.book, _around(portrait.book.pk, portrait.series_ids)
    author = portrait.authors[0] if portrait.authors else None
    # Twice a shelf, since the author's shelf may take as many.
    proposed = [pk for pk in proposed if pk not in series][: 2 * SHELF]
    rows: list[Any] = _cards([*series, *proposed], author)
    found = {row.pk: row for row in rows if row.pk != book.pk}
    by_author = sorted(row.pk for row in rows if row.is_by_author)

    def shelf(ids: list[int]) -> list[Book]:
        return [found.pop(pk) for pk in [pk for pk in ids if pk in found][:SHELF]]

    return Neighbours(shelf(series), shelf(by_author), shelf(proposed))


def _nulls_last(row: list[Any]) -> list[tuple[bool, Any]]:
    return [(value is None, value) for value in row]


def _around(pk: int, series: list[int]) -> list[int]:
    """The others, from two before this one."""
    others = [other for other in series if other != pk]
    here = series.index(pk) if pk in series else 0
    start = max(0, min(here - 2, len(others) - SHELF))
    return others[start : start + SHELF]


@prepared
def _cards(ids: list[int], author: Author | None) -> QuerySet[Book]:
    cards = Book.objects.only_cards()
    named = cards.filter(pk__in=ids).annotate(is_by_author=Value(False))
    if author is None:
        return named
    # Enough to fill a shelf without the book and its series. SQLite allows no LIMIT in a UNION.
    credits = Credit.objects.filter(author=author, book__is_listed=True).order_by("book")
    last = Subquery(credits.values("book")[2 * SHELF : 2 * SHELF + 1])
    upto = Coalesce(last, 2**63 - 1, output_field=BigIntegerField())
    theirs = cards.filter(credits__author=author, pk__lte=upto)
    return named.union(theirs.annotate(is_by_author=Value(True)), all=True)
