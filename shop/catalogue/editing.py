"""Every write to the catalogue: the admin, the importer and the demo all come through here."""

from collections.abc import Collection, Mapping, Sequence

from django.utils import timezone

from core.batches import batched
from core.db import after_commit, atomic_write
from core.images import Picture
from shop.catalogue import bulk, indexes
from shop.catalogue.changes import Change, Edit, compare
from shop.catalogue.models import (
    Author,
    Book,
    Credit,
    FormerSku,
    Publisher,
    Series,
    Tag,
    Tagging,
    private_files,
)
from shop.catalogue.names import author_ids, publisher_ids, series_ids, tag_ids
from shop.publishing.files import discard
from shop.publishing.models import Illustration

__all__ = ["Edit", "compare", "delete_books", "delete_tags", "save_books"]


@atomic_write
def save_books(edits: Sequence[Edit]) -> list[Change]:
    """Adds or updates books by SKU. Columns that an edit does not change are not written."""
    changes = compare(edits)
    _link_series_and_publishers(changes)
    _save_rows(changes)
    _save_authors([change for change in changes if change.authors is not None])
    _save_tags(changes)
    indexes.books_saved(changes)
    return changes


def _link_series_and_publishers(changes: list[Change]) -> None:
    series = series_ids(change.series or {} for change in changes)
    publishers = publisher_ids(change.publisher or {} for change in changes)
    for change in changes:
        if change.series is not None:
            change.book.series_id = next((series[key] for key in change.series), None)
        if change.publisher is not None:
            change.book.publisher_id = next((publishers[key] for key in change.publisher), None)


def _save_rows(changes: list[Change]) -> None:
    existing = [change for change in changes if not change.is_new]
    # This also locks the rows, in id order as an order does.
    Book.objects.filter(pk__in=[c.book.pk for c in existing]).update(saved_at=timezone.now())
    bulk.update_columns((change.book, change.columns) for change in existing)
    _retire({c.before["sku"]: c.book.pk for c in existing if "sku" in c.columns})
    new = {change.book.sku: change.book for change in changes if change.is_new}
    bulk.insert_rows(list(new.values()))
    # MySQL's bulk insert returns no ids.
    for sku, pk in bulk.select(Book, ["sku", "id"], where="sku", among=new):
        new[sku].pk = pk
        new[sku]._state.adding, new[sku]._state.db = False, Book.objects.db


def _retire(skus: Mapping[str, int | None]) -> None:
    if skus:
        FormerSku.objects.filter(sku__in=skus).delete()
        FormerSku.objects.bulk_create(FormerSku(sku=sku, book_id=pk) for sku, pk in skus.items())


def _save_authors(changes: list[Change]) -> None:
    ids = author_ids(change.authors or {} for change in changes)
    Credit.objects.filter(book__in=[c.book.pk for c in changes if not c.is_new]).delete()
    credits = (
        (change.book.pk, ids[key], position)
        for change in changes
        for position, key in enumerate(change.authors or ())
    )
    bulk.insert_links(Credit, ["book_id", "author_id", "position"], credits)


def _save_tags(changes: list[Change]) -> None:
    for change in changes:
        if change.removed_tags:
            Tagging.objects.filter(book=change.book, tag__slug__in=change.removed_tags).delete()
    ids = tag_ids(change.added_tags for change in changes)
    taggings = ((change.book.pk, ids[slug]) for change in changes for slug in change.added_tags)
    bulk.insert_links(Tagging, ["book_id", "tag_id"], taggings)


@atomic_write
def delete_books(ids: Collection[int]) -> None:
    """Also deletes their files, and the authors, tags, series and publishers left with no book."""
    for batch in batched(ids, 500):
        _discard_files_of(batch)
        slugs = set(Tag.objects.filter(books__in=batch).values_list("slug", flat=True))
        authors = set(Credit.objects.filter(book__in=batch).values_list("author_id", flat=True))
        books = Book.objects.filter(pk__in=batch)
        FormerSku.objects.filter(book__in=batch).update(ended_at=timezone.now())
        _retire(dict.fromkeys(books.values_list("sku", flat=True)))
        books.delete()
        Tag.objects.filter(slug__in=slugs, books=None).delete()
        Author.objects.filter(pk__in=authors, credits=None).delete()
        Series.objects.filter(books=None).delete()
        Publisher.objects.filter(books=None).delete()
        indexes.books_deleted(batch, slugs)
    if not Book.objects.exists():  # An emptied shop starts afresh, and takes any export whole.
        FormerSku.objects.all().delete()


def _discard_files_of(ids: Collection[int]) -> None:
    books = Book.objects.filter(pk__in=ids).select_for_update().order_by("pk")
    for cover, ebook in books.values_list("cover", "ebook_file"):
        if cover:
            after_commit(Picture(cover).delete)
        if ebook:
            after_commit(private_files().delete, ebook)
    discard(Illustration.objects.filter(chapter__edition__in=ids))


@atomic_write
def delete_tags(slugs: Collection[str]) -> None:
    Tag.objects.filter(slug__in=slugs).delete()
    indexes.tags_changed(slugs)
