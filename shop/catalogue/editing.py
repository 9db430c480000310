"""Every write to the catalogue: the admin, the importer and the demo all come through here."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.db import connection
from django.db.models import QuerySet
from django.utils import timezone

from core.batches import batched
from core.transactions import after_commit, atomic_write
from shop.catalogue import tag_index
from shop.catalogue.models import Author, Book, Credit, Tag, Tagging
from shop.catalogue.names import Names, author_ids, tag_ids
from shop.catalogue.search import search_text


@dataclass(frozen=True)
class Edit:
    """What a book should become. Whatever is left out stays as it is."""

    sku: str
    values: dict[str, Any] = field(default_factory=dict)
    authors: Names | None = None
    tags: Names | None = None


@dataclass
class Change:
    """How an edit differs from what is stored."""

    book: Book
    is_new: bool
    columns: list[str]
    authors: Names | None
    added_tags: Names
    removed_tags: list[str]

    def __bool__(self) -> bool:
        relations = self.authors is not None or self.added_tags or self.removed_tags
        return bool(self.is_new or self.columns or relations)


def compare(edits: Sequence[Edit]) -> list[Change]:
    """One change per edit, in order. Writes nothing."""
    books = Book.objects.in_bulk([edit.sku for edit in edits], field_name="sku")
    ids = [book.pk for book in books.values()]
    authors = _grouped(Credit.objects.filter(book__in=ids).values_list("book_id", "author__key"))
    tags = _grouped(Tagging.objects.filter(book__in=ids).values_list("book_id", "tag__slug"))
    changes = []
    for edit in edits:
        book = books.get(edit.sku) or Book(sku=edit.sku)
        changes.append(_compare_one(edit, book, authors[book.pk], tags[book.pk]))
    return changes


def _grouped(pairs: QuerySet[Any, tuple[int, str]]) -> dict[int, list[str]]:
    groups = defaultdict(list)
    for pk, key in pairs:
        groups[pk].append(key)
    return groups


def _compare_one(edit: Edit, book: Book, authors: list[str], tags: list[str]) -> Change:
    values = dict(edit.values)
    if edit.authors is not None:
        values["byline"] = ", ".join(edit.authors.values())
    columns = [name for name, value in values.items() if getattr(book, name) != value]
    for name in columns:
        setattr(book, name, values[name])
    if book.search_text != (text := search_text(book)):
        book.search_text = text
        columns.append("search_text")
    wanted_tags = dict.fromkeys(tags, "") if edit.tags is None else edit.tags
    return Change(
        book,
        is_new=book.pk is None,
        columns=columns,
        authors=None if list(edit.authors or ()) == authors else edit.authors,
        added_tags={slug: name for slug, name in wanted_tags.items() if slug not in tags},
        removed_tags=[slug for slug in tags if slug not in wanted_tags],
    )


@atomic_write
def save_books(edits: Sequence[Edit]) -> list[Change]:
    """Adds or updates books by SKU. Columns that an edit does not change are not written."""
    changes = compare(edits)
    _save_rows(changes)
    _save_authors([change for change in changes if change.authors is not None])
    _save_tags(changes)
    after_commit(
        tag_index.forget,
        {slug for change in changes for slug in (*change.added_tags, *change.removed_tags)},
        listing=any(change.is_new or "is_listed" in change.columns for change in changes),
    )
    return changes


def _save_rows(changes: list[Change]) -> None:
    existing = [change for change in changes if not change.is_new]
    # This also locks the rows, in id order as an order does.
    Book.objects.filter(pk__in=[c.book.pk for c in existing]).update(saved_at=timezone.now())
    for change in existing:
        change.book.save(update_fields=change.columns)
    new = {change.book.sku: change.book for change in changes if change.is_new}
    Book.objects.bulk_create(new.values(), batch_size=200)
    # MySQL's bulk insert returns no ids.
    for sku, pk in Book.objects.filter(sku__in=list(new)).values_list("sku", "pk"):
        new[sku].pk = pk


def _save_authors(changes: list[Change]) -> None:
    ids = author_ids(change.authors or {} for change in changes)
    Credit.objects.filter(book__in=[c.book.pk for c in changes if not c.is_new]).delete()
    Credit.objects.bulk_create(
        Credit(book_id=change.book.pk, author_id=ids[key], position=position)
        for change in changes
        for position, key in enumerate(change.authors or ())
    )


def _save_tags(changes: list[Change]) -> None:
    for change in changes:
        if change.removed_tags:
            Tagging.objects.filter(book=change.book, tag__slug__in=change.removed_tags).delete()
    ids = tag_ids(change.added_tags for change in changes)
    # A book has dozens of tags, and making a model for each would be most of an import's time.
    with connection.cursor() as cursor:
        cursor.executemany(
            f"INSERT INTO {Tagging._meta.db_table} (book_id, tag_id) VALUES (%s, %s)",
            [(change.book.pk, ids[slug]) for change in changes for slug in change.added_tags],
        )


@atomic_write
def delete_books(ids: Collection[int]) -> None:
    """Also deletes the authors and tags left with no book. Orders keep their own record."""
    for batch in batched(ids, 500):
        slugs = set(Tag.objects.filter(books__in=batch).values_list("slug", flat=True))
        authors = set(Credit.objects.filter(book__in=batch).values_list("author_id", flat=True))
        Book.objects.filter(pk__in=batch).delete()
        Tag.objects.filter(slug__in=slugs, books=None).delete()
        Author.objects.filter(pk__in=authors, credits=None).delete()
        after_commit(tag_index.forget, slugs, listing=True)


@atomic_write
def delete_tags(slugs: Collection[str]) -> None:
    Tag.objects.filter(slug__in=slugs).delete()
    after_commit(tag_index.forget, slugs, listing=False)
