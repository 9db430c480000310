"""Merging books, and splitting them again.

A merged book keeps its row, so its address, its id in older data and its details all survive.
Every row that refers to it moves to the kept book, whichever app it is of.
"""

from collections.abc import Collection, Sequence
from typing import Any

from django.apps import apps
from django.db.models import Exists, ForeignKey, OuterRef, QuerySet, UniqueConstraint
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Member
from core.batches import batched
from core.db import atomic_write
from core.errors import Conflict, Invalid
from shop.catalogue.models import Book, Credit, Edition, EditionFormat, Format, Tag, Tagging
from shop.catalogue.summary import refresh_summaries
from shop.chapters.models import Chapter, Manuscript
from shop.merges import queries, signals
from shop.merges.models import Merge, NotDuplicates
from shop.orders.models import OrderLine
from shop.reader.models import Anchor, Place, Reach

# The kept book takes these from the other if it has none.
FILLED_IN = ("description", "year", "language", "publisher_id", "series_id", "series_position")
# These describe the merged book itself, or are moved by hand.
NOT_MOVED = (Credit, Tagging, Manuscript, Merge)


def check_merge(books: Sequence[Book]) -> None:
    if not 2 <= len(books) <= queries.MAX_BOOKS:
        raise Invalid(_("Select from 2 to %d to merge.") % queries.MAX_BOOKS)
    if len({book.is_listed for book in books}) > 1:
        raise Conflict(_("One of these books is listed and another is not. Make them alike first."))
    ebooks = Edition.objects.filter(book__in=books, format=EditionFormat.EBOOK)
    if len({book.pk for book in books if book.has_ebook} | {each.book_id for each in ebooks}) > 1:
        raise Conflict(
            _("A book has one e-book, and several of these have an e-book, a file or chapters.")
        )


@atomic_write
def merge_books(kept: Book, others: Collection[Book], *, by: Member | None = None) -> None:
    """`kept` gets their editions, and all that members and orders have of them."""
    books = _lock([kept.pk, *(other.pk for other in others)])
    if not (locked := books.pop(kept.pk, None)) or locked.merged_into_id:
        raise Conflict(_("“%s” has been merged or deleted meanwhile.") % kept)
    merging = [book for book in books.values() if book.merged_into_id != kept.pk]
    for book in merging:
        if book.merged_into_id:
            raise Conflict(_("“%s” has been merged or deleted meanwhile.") % book)
    if merging:
        check_merge([locked, *merging])
    for book in merging:
        _merge(locked, Merge(book=book, by=by))
    _finish([locked, *merging])


def _merge(kept: Book, merge: Merge) -> None:
    book = merge.book
    if book.has_ebook:
        _move_text(book, kept)
        merge.notes["text"] = True
    _move_cover(kept, merge)
    filled = [name for name in FILLED_IN if getattr(kept, name) in ("", None)]
    merge.notes["filled"] = [name for name in filled if getattr(book, name) not in ("", None)]
    for name in merge.notes["filled"]:
        setattr(kept, name, getattr(book, name))
    merge.notes["tags"] = list(book.tags.exclude(books=kept).values_list("pk", flat=True))
    kept.tags.add(*merge.notes["tags"])
    signals.books_merging.send(Merge, merge=merge, kept=kept)
    for relation in Book._meta.get_fields(include_hidden=True):
        field = relation.remote_field
        if relation.auto_created and isinstance(field, ForeignKey) and field.model not in NOT_MOVED:
            merge.move(_movable(field, book, kept), kept, field.name)
    kept.popularity += book.popularity
    book.merged_into, book.is_listed, book.popularity = kept, False, 0
    merge.save()


def _movable(field: "ForeignKey[Any, Any]", book: Book, kept: Book) -> QuerySet[Any]:
    """The book's rows, except those that `kept` has too, such as one member's subscription."""
    meta, every = field.model._meta, field.model._base_manager.all()
    unique = [c.fields for c in meta.constraints if isinstance(c, UniqueConstraint)]
    rows: QuerySet[Any] = every.filter(**{field.name: book})
    for names in [*unique, *meta.unique_together]:
        if field.name in names:
            same = {name: OuterRef(name) for name in names if name != field.name}
            rows = rows.exclude(Exists(every.filter(**{field.name: kept}, **same)))
    return rows


def _move_text(source: Book, target: Book) -> None:
    """Chapters, the e-book's file, its edition and its buyers always belong to one book."""
    if manuscript := Manuscript.objects.filter(book=source).first():
        Manuscript.objects.filter(book=target).delete()  # It has no chapters.
        manuscript.book = target
        manuscript.save(force_insert=True)
        Chapter.objects.filter(manuscript=source.pk).update(manuscript=target.pk)
        Manuscript.objects.filter(book=source).delete()
    Place.objects.filter(book=target).delete()  # In chapters that it once had.
    Reach.objects.filter(book=target).delete()
    Place.objects.filter(book=source).update(book=target)
    for model in Anchor.__subclasses__():
        model._default_manager.filter(book=source).update(book=target)
    target.ebook_file, target.has_chapters = source.ebook_file.name, source.has_chapters
    source.ebook_file, source.has_chapters = "", False


def _move_cover(kept: Book, merge: Merge) -> None:
    """It becomes the kept book's if that has none, and else its own first edition's."""
    book = merge.book
    if not (cover := book.cover):
        return
    if not kept.cover:
        kept.cover = cover
    elif not book.editions.filter(sku=book.sku, cover="").update(cover=cover):
        return
    merge.notes["cover"], book.cover = cover, ""


@atomic_write
def split_off(edition: Edition) -> Book:
    """Undoes the merge that brought this edition. Any other becomes a new book, with no readers."""
    merged = Book.objects.filter(merged_into=edition.book_id).values_list("pk", flat=True)
    books = _lock([edition.book_id, *merged])
    kept = books[edition.book_id]
    if not kept.editions.filter(pk=edition.pk).exists():
        raise Conflict(_("This edition has been moved or deleted meanwhile."))
    if merge := merge_that_brought(edition):
        merge.book = books[merge.book_id]
        _undo(kept, merge)
        book = merge.book
    else:
        book = _copy_for(edition, kept)
    for each in (kept, book):
        if not each.editions.exists():
            raise Conflict(_("“%s” would have no edition left.") % each)
    OrderLine.objects.filter(edition__in=book.editions.all()).update(book=book)
    NotDuplicates.objects.get_or_create(ids_digest=queries.group_digest([kept.pk, book.pk]))
    _finish([kept, book])
    return book


def merge_that_brought(edition: Edition) -> Merge | None:
    """The earliest, if the edition has been through several."""
    merges = Merge.objects.filter(book__merged_into=edition.book_id).order_by("pk")
    return next((m for m in merges if m.editions().contains(edition)), None)


def _undo(kept: Book, merge: Merge) -> None:
    book, notes = merge.book, merge.notes
    merge.editions().update(book=book)
    for label, ids in merge.moved.items():
        model, _dot, field = label.rpartition(".")
        rows = apps.get_model(model)._base_manager.filter(**{field: kept})
        for batch in batched(ids, 900):
            rows.filter(pk__in=batch).update(**{field: book})
    if notes.get("text") or book.editions.filter(format=EditionFormat.EBOOK).exists():
        _move_text(kept, book)
        kept.editions.filter(format=EditionFormat.EBOOK).update(book=book)
        kept.order_lines.filter(format=Format.EBOOK).update(book=book)
    if cover := notes.get("cover"):
        if kept.cover == cover:
            kept.cover, book.cover = "", cover
        elif book.editions.filter(cover=cover).update(cover=""):
            book.cover = cover
    for name in notes["filled"]:
        if getattr(kept, name) == getattr(book, name):
            setattr(kept, name, "" if name in ("description", "language") else None)
    kept.tags.remove(*notes["tags"])
    book.merged_into, book.is_listed = None, kept.is_listed
    signals.books_split.send(Merge, merge=merge, kept=kept)
    merge.delete()


def _copy_for(edition: Edition, kept: Book) -> Book:
    if edition.sku == kept.sku:
        raise Conflict(
            _("This edition has its book's own SKU. Split the other editions off instead.")
        )
    if edition.is_ebook and kept.has_ebook:
        raise Conflict(_("An e-book stays with the book that has its file and chapters."))
    details = {name: getattr(kept, name) for name in (*FILLED_IN, "title", "byline", "is_listed")}
    book = Book.objects.create(sku=edition.sku, **details)
    book.tags.set(kept.tags.all())
    for credit in kept.credits.all():
        book.credits.create(author_id=credit.author_id, position=credit.position, role=credit.role)
    kept.editions.filter(pk=edition.pk).update(book=book, has_own_sku=True)
    return book


def _lock(ids: Collection[int]) -> dict[int, Book]:
    return {b.pk: b for b in Book.objects.filter(pk__in=ids).order_by("pk").select_for_update()}


def _finish(books: Sequence[Book]) -> None:
    for book in books:
        book.saved_at = timezone.now()
        book.save()
    ids = [book.pk for book in books]
    refresh_summaries(ids)
    slugs = set(Tag.objects.filter(books__in=ids).values_list("slug", flat=True))
    signals.books_regrouped.send(Book, ids=ids, tag_slugs=slugs)


def dismiss_duplicates(ids: Collection[int]) -> None:
    NotDuplicates.objects.get_or_create(ids_digest=queries.group_digest(ids))
