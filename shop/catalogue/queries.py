"""The reads behind a book's page and the pages of authors, series, publishers and tags."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from django.db.models import BigIntegerField, OuterRef, QuerySet, Subquery, Value
from django.db.models.functions import Coalesce

from core.db import rows_of
from core.prepared import prepared
from shop.catalogue.edits import NAME_FIELDS
from shop.catalogue.models import Author, Book, Credit, Label, Publisher, Series, Tag, Tagging

SHELF_SIZE = 6


def books_with_details() -> QuerySet[Book]:
    """Listed books, annotated so that `BookDetail.of` needs no further query."""
    credits = Credit.objects.filter(book=OuterRef("pk"))
    series = Book.objects.listed().filter(series=OuterRef("series"))
    books = Book.objects.listed().select_related("series", "publisher")
    return books.annotate(
        author_rows=rows_of(credits, "position", "author", "author__name"),
        tag_rows=rows_of(Tagging.objects.filter(book=OuterRef("pk")), "tag__slug", "tag__name"),
        series_rows=rows_of(series, "series_position", "year", "pk"),
    )


@dataclass(frozen=True)
class BookDetail:
    """A book with its authors and tags, which have only the fields that a link needs."""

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


def _nulls_last(row: list[Any]) -> list[tuple[bool, Any]]:
    return [(value is None, value) for value in row]


class RelatedBooks(NamedTuple):
    """The three shelves on a book's page. No book is on two of them."""

    same_series: list[Book]
    same_author: list[Book]
    recommended: list[Book]


def related_books(detail: BookDetail, recommended: list[int]) -> RelatedBooks:
    """Fetches all three shelves in one query. `recommended` holds book ids, best first."""
    book, series = detail.book, _nearby_in_series(detail.book.pk, detail.series_ids)
    author = detail.authors[0] if detail.authors else None
    # Fetch two shelves' worth, since the author's shelf may take half of them.
    recommended = [pk for pk in recommended if pk not in series][: 2 * SHELF_SIZE]
    rows: list[Any] = _cards([*series, *recommended], author)
    found = {row.pk: row for row in rows if row.pk != book.pk}
    by_author = sorted(row.pk for row in rows if row.is_by_author)

    def shelf(ids: list[int]) -> list[Book]:
        return [found.pop(pk) for pk in [pk for pk in ids if pk in found][:SHELF_SIZE]]

    return RelatedBooks(shelf(series), shelf(by_author), shelf(recommended))


def _nearby_in_series(pk: int, series: list[int]) -> list[int]:
    """One shelf of the series' other books, starting two before this one."""
    others = [other for other in series if other != pk]
    here = series.index(pk) if pk in series else 0
    start = max(0, min(here - 2, len(others) - SHELF_SIZE))
    return others[start : start + SHELF_SIZE]


@prepared
def _cards(ids: list[int], author: Author | None) -> QuerySet[Book]:
    cards = Book.objects.only_cards()
    named = cards.filter(pk__in=ids).annotate(is_by_author=Value(False))
    if author is None:
        return named
    # Fetch enough to fill a shelf without this book and its series. SQLite allows no LIMIT in a
    # UNION, so the last id is found by a subquery.
    credits = Credit.objects.filter(author=author, book__is_listed=True).order_by("book")
    last = Subquery(credits.values("book")[2 * SHELF_SIZE : 2 * SHELF_SIZE + 1])
    upto = Coalesce(last, 2**63 - 1, output_field=BigIntegerField())
    by_author = cards.filter(credits__author=author, pk__lte=upto)
    return named.union(by_author.annotate(is_by_author=Value(True)), all=True)


def with_listed_books(model: type[Label]) -> QuerySet[Any]:
    """The labels that have a public page, which are those on a listed book."""
    if model is Tag:
        links: QuerySet[Any] = Tagging.objects.filter(tag=OuterRef("pk"), book__is_listed=True)
    else:
        field = "authors" if model is Author else model._meta.model_name
        links = Book.objects.listed().filter(**{str(field): OuterRef("pk")})
    # With EXISTS, MariaDB reads every link. This subquery stops at each label's first.
    first_link = Subquery(links.values("pk")[:1])
    return model._default_manager.alias(first_link=first_link).filter(first_link__isnull=False)


class CurrentNames:
    """Replaces the names in an imported file that have been renamed or merged since."""

    def __init__(self) -> None:
        models: list[type[Label]] = [Author, Tag, Series, Publisher]
        kinds = zip(NAME_FIELDS, models, strict=True)
        self._renames = {field: renames for field, model in kinds if (renames := _renames(model))}

    def of(self, row: Any) -> dict[str, Any]:
        """Returns the fields to replace in `row`, which holds names as an `Edit` does."""
        return {
            field: dict(renames.get(key, (key, name)) for key, name in names.items())
            for field, renames in self._renames.items()
            if (names := getattr(row, field))
        }


def _renames(model: type[Label]) -> dict[str, tuple[str, str]]:
    """Maps each former key to the current key and name, unless another row has taken it since."""
    key, former = ("slug", "former_slugs") if model is Tag else ("key", "former_names")
    rows: QuerySet[Any] = model._default_manager.all()
    renamed = rows.filter(**{f"{former}__isnull": False}).order_by(f"{former}__pk")
    found = {
        old: (new, name) for old, new, name in renamed.values_list(f"{former}__{key}", key, "name")
    }
    taken = set(rows.filter(**{f"{key}__in": found}).values_list(key, flat=True))
    return {old: new for old, new in found.items() if old not in taken or old == new[0]}
