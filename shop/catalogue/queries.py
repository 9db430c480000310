"""Finding a book or an edition by SKU, and the reads behind the catalogue's pages."""

import re
from collections.abc import Collection
from contextlib import suppress
from typing import Any, NamedTuple, Self

from django.db.models import (
    OuterRef,
    Q,
    QuerySet,
    Subquery,
)
from django.http import Http404
from django.utils import timezone
from django.utils.translation import gettext as _

from core.batches import grouped
from core.db import placeholders
from core.errors import Invalid
from core.text import tidy
from shop.catalogue.edits import NAME_FIELDS
from shop.catalogue.isbn import read_isbn
from shop.catalogue.models import (
    Author,
    Book,
    Condition,
    Edition,
    EditionFormat,
    Format,
    Label,
    Publisher,
    Series,
    Tag,
    Tagging,
)
from shop.catalogue.names import split_role, with_role
from shop.catalogue.summary import main_edition

# What a line of a cart needs of its book, in the model's order.
LINE_FIELDS = ["id", "sku", "title", "cover", "ebook_file", "has_chapters", "is_listed", "byline"]


def books_by_sku(books: QuerySet[Book], skus: Collection[str]) -> dict[str, Book]:
    """Those of `books` that the SKUs name: as their own, an edition's, or a merged book's."""
    books = books.filter(merged_into=None)
    found = {book.sku: book for book in books.filter(sku__in=skus)}
    if others := set(skus) - found.keys():
        merged = Book.objects.filter(sku__in=others).exclude(merged_into=None)
        ids = dict(merged.values_list("sku", "merged_into"))
        ids |= Edition.objects.filter(sku__in=others).values_list("sku", "book")
        by_id = books.in_bulk(ids.values())
        found |= {sku: by_id[pk] for sku, pk in ids.items() if pk in by_id}
    return found


def book_or_404(books: QuerySet[Book], sku: str) -> Book:
    for book in books_by_sku(books, [sku]).values():
        return book
    raise Http404(_("There is no such book."))


def listed_book(sku: str) -> Book:
    return book_or_404(Book.objects.listed(), sku)


def edition_or_404(sku: str, format: str = Format.PRINT) -> Edition:
    """The edition with this SKU, or its book's e-book. Its book may be unlisted."""
    for edition in editions_for_lines("edition.sku = %s", sku):
        if edition.is_ebook or format != Format.EBOOK:
            return edition
    if format != Format.EBOOK:
        raise Http404(_("There is no such book."))
    book = book_or_404(Book.objects.all(), sku)
    editions = editions_of(book)
    # A book without an e-book gets an unsaved one, which is refused as not for sale.
    return next((each for each in editions if each.is_ebook), Edition(book=book, format=format))


def editions_with_code(code: str) -> QuerySet[Edition]:
    """Those whose SKU or ISBN this is. A barcode may have five digits of price after the ISBN."""
    code = tidy(code)
    found = Q(sku=code)
    with suppress(Invalid):
        found |= Q(
            isbn=read_isbn(re.sub(r"^(97[89]\d{10}) ?\d{5}$", r"\1", code), restore_zeros=False)
        )
    return Edition.objects.filter(found)


def editions_for_lines(where: str, *params: object) -> list[Edition]:
    """With all that a line of a cart shows. Raw SQL, since every addition to one asks."""
    of_book = ", ".join(f"book.{name} AS book_{name}" for name in LINE_FIELDS)
    tables = "shop_edition edition JOIN shop_book book ON book.id = book_id"
    editions = list(
        Edition.objects.raw(f"SELECT edition.*, {of_book} FROM {tables} WHERE {where}", params)
    )
    for edition in editions:
        values = [getattr(edition, f"book_{name}") for name in LINE_FIELDS]
        edition.book = Book.from_db(edition._state.db, LINE_FIELDS, values)
    return editions


def editions_by_id(ids: Collection[int]) -> dict[int, Edition]:
    found = editions_for_lines(f"edition.id IN {placeholders(ids)}", *ids) if ids else []
    return {edition.pk: edition for edition in found}


def editions_of(book: Book) -> list[Edition]:
    """Oldest first."""
    editions = editions_of_books([book.pk])[book.pk]
    for edition in editions:
        edition.book = book
    return editions


def editions_of_books(ids: list[int]) -> dict[int, list[Edition]]:
    sql = f"SELECT * FROM shop_edition WHERE book_id IN {placeholders(ids)} ORDER BY id"
    return grouped([(edition.book_id, edition) for edition in Edition.objects.raw(sql, ids)])


def chosen_edition(book_sku: str, editions: list[Edition], sku: str) -> Edition:
    """The edition that a page or the API describes when it is asked for `sku`."""
    named = (each for each in editions if each.sku == sku)
    return next(named, None) or main_edition(book_sku, editions)


class Offers(NamedTuple):
    """The picker on a book's page."""

    editions: list[Edition]
    selected: Edition | None

    @classmethod
    def of(cls, editions: list[Edition], chosen: Edition, *, owns_ebook: bool) -> Self:
        priced = [e for e in editions if e.price is not None and not (owns_ebook and e.is_ebook)]
        # A used copy that has been sold will not come back.
        shown = [e for e in priced if e.can_be_ordered or not e.is_used or e == chosen] or priced[
            :1
        ]
        shown.sort(key=lambda edition: (edition.is_ebook, edition.is_used))
        orderable = [edition for edition in shown if edition.can_be_ordered]
        return cls(shown, chosen if chosen in orderable else next(iter(orderable), None))


def running_low(editions: QuerySet[Edition], threshold: int) -> QuerySet[Edition]:
    """Those worth ordering again: new, printed, out and for sale."""
    low = editions.filter(book__is_listed=True, price__isnull=False, stock__lte=threshold)
    low = low.filter(condition=Condition.NEW).exclude(format=EditionFormat.EBOOK)
    return low.exclude(release_date__gt=timezone.localdate())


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
            field: dict(_renamed(key, name, renames, field) for key, name in names.items())
            for field, renames in self._renames.items()
            if (names := getattr(row, field))
        }


def _renamed(
    key: str, name: str, renames: dict[str, tuple[str, str]], field: str
) -> tuple[str, str]:
    if key not in renames:
        return key, name
    new_key, new_name = renames[key]
    return new_key, with_role(new_name, split_role(name)[1]) if field == "authors" else new_name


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
