"""The writes to the catalogue. The admin, the importers and the demo all call these."""

import secrets
import zipfile
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from django.core.files import File
from django.db import connection
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Member
from core import db
from core.batches import batched, grouped
from core.db import after_commit, atomic_write
from core.errors import Conflict, Invalid
from core.images import Picture, Resized
from shop.catalogue import bulk, signals, stock
from shop.catalogue.edits import Change, Edit, adjusted_stock, compare_edits
from shop.catalogue.models import (
    AppliedEdit,
    Author,
    Book,
    Credit,
    Edition,
    FormerAddress,
    FormerName,
    FormerSku,
    FormerSlug,
    Label,
    Publisher,
    Reason,
    Role,
    Series,
    StockMovement,
    Tag,
    Tagging,
    private_files,
)
from shop.catalogue.names import Names, read_authors, read_name, read_tags, split_role, with_role
from shop.catalogue.summary import refresh_summaries

BATCH_SIZE = 500
MAX_EBOOK_MEGABYTES = 200


# Books


@atomic_write
def save_books(
    edits: Sequence[Edit], *, by: Member | None = None, reason: str = Reason.COUNT, note: str = ""
) -> list[Change]:
    """Adds or updates editions and their books by SKU. Only what an edit changes is written.

    A new stock figure goes in the ledger as a difference, with `by`, `reason` and `note`.
    """
    changes = compare_edits(edits, lock=True)
    _link_series_and_publishers(changes)
    _save_rows(changes)
    _save_editions(changes)
    _save_authors([change for change in changes if change.authors is not None])
    _save_tags(changes)
    stock.add_to_ledger(
        [
            StockMovement(
                edition=each.edition,
                change=each.after["stock"] - each.before["stock"],
                reason=reason,
                by=by,
                note=note[:200],
            )
            for change in changes
            for each in change.editions
            if "stock" in each.before
        ]
    )
    signals.books_saved.send(Book, changes=changes)
    return changes


def _link_series_and_publishers(changes: list[Change]) -> None:
    series = _label_ids(Series, (change.series for change in changes))
    publishers = _label_ids(Publisher, (change.publisher for change in changes))
    for change in changes:
        if change.series is not None:
            change.book.series_id = next((series[key] for key in change.series), None)
        if change.publisher is not None:
            change.book.publisher_id = next((publishers[key] for key in change.publisher), None)


def _save_rows(changes: list[Change]) -> None:
    existing = [change for change in changes if change.book.pk]
    Book.objects.filter(pk__in=[c.book.pk for c in existing]).update(saved_at=timezone.now())
    bulk.update_columns((change.book, change.columns) for change in existing)
    _insert(Book, [change.book for change in changes if change.is_new])


def _save_editions(changes: list[Change]) -> None:
    changed = [each for change in changes for each in change.editions]
    existing = [each for each in changed if each.edition.pk]
    bulk.update_columns((each.edition, list(each.before)) for each in existing)
    _record_former_skus({e.before["sku"]: e.edition.pk for e in existing if "sku" in e.before})
    new = [each.edition for each in changed if each.is_new]
    for edition in new:
        edition.book = edition.book  # A new book has its id only now.
    _insert(Edition, new)


def _insert(model: type[Book | Edition], rows: Sequence[Book | Edition]) -> None:
    bulk.insert_rows(rows)
    by_sku = {row.sku: row for row in rows}
    # MySQL's bulk insert returns no ids.
    for sku, pk in bulk.select(model, ["sku", "id"], where="sku", among=by_sku):
        by_sku[sku].pk = pk
        by_sku[sku]._state.adding, by_sku[sku]._state.db = False, model._default_manager.db


def _record_former_skus(skus: Mapping[str, int | None]) -> None:
    if skus:
        FormerSku.objects.filter(sku__in=skus).delete()
        FormerSku.objects.bulk_create(FormerSku(sku=sku, edition_id=pk) for sku, pk in skus.items())


def record_former_addresses(books: Mapping[str, int]) -> None:
    """Takes each book's id by a path that is to lead to it."""
    stored = dict(bulk.select(FormerAddress, ["path", "book_id"], where="path", among=books))
    if changed := {path: pk for path, pk in books.items() if stored.get(path) != pk}:
        FormerAddress.objects.filter(path__in=changed.keys() & stored.keys()).delete()
        bulk.insert_rows([FormerAddress(path=path, book_id=pk) for path, pk in changed.items()])


def _save_authors(changes: list[Change]) -> None:
    by_book = {
        change.book.pk: {key: split_role(name) for key, name in (change.authors or {}).items()}
        for change in changes
    }
    names = ({key: name for key, (name, _role) in each.items()} for each in by_book.values())
    ids = _label_ids(Author, names)
    Credit.objects.filter(book__in=[c.book.pk for c in changes if not c.is_new]).delete()
    credits = [
        (role, (book, ids[key], position))
        for book, credited in by_book.items()
        for position, (key, (_name, role)) in enumerate(credited.items())
    ]
    columns, by_role = ["book_id", "author_id", "position"], grouped(credits)
    bulk.insert_links(Credit, columns, by_role.pop(Role.AUTHOR, []))
    Credit.objects.bulk_create(
        Credit(role=role, **dict(zip(columns, link, strict=True)))
        for role, links in by_role.items()
        for link in links
    )


def _save_tags(changes: list[Change]) -> None:
    ids = _label_ids(Tag, (change.added_tags for change in changes))
    added: dict[int, dict[str, str]] = defaultdict(dict)
    for change in changes:
        if change.removed_tags:
            Tagging.objects.filter(book=change.book, tag__slug__in=change.removed_tags).delete()
            for slug in change.removed_tags:  # An earlier edit of the same book may have added it.
                added[change.book.pk].pop(slug, None)
        added[change.book.pk] |= change.added_tags
    taggings = ((book, ids[slug]) for book, slugs in added.items() for slug in slugs)
    bulk.insert_links(Tagging, ["book_id", "tag_id"], taggings)


def _label_ids(model: type[Label], lists: Iterable[Names | None]) -> dict[str, int]:
    """Returns the id for each key, and creates the rows that are missing."""
    column, names = _key_column(model), Names()
    for listed in lists:
        names |= listed or {}
    ids: dict[str, int] = {}
    for keys in batched(sorted(names), 2000):
        ids.update(bulk.select(model, [column, "id"], where=column, among=keys))
        if missing := [key for key in keys if key not in ids]:
            rows: list[Any] = [model(name=names[key], **{column: key}) for key in missing]
            # Another writer may add one first. Lengths were checked, so IGNORE cuts nothing.
            model._default_manager.bulk_create(rows, ignore_conflicts=True)
            ids.update(bulk.select(model, [column, "id"], where=column, among=missing))
    return ids


def _key_column(model: type[Label]) -> str:
    return "slug" if model is Tag else "key"


@atomic_write
def record_stock_edit(edition: Edition, *, shown: int, typed: int, key: str) -> int:
    """Returns the stock to save in this transaction. A form with the same `key` counts once."""
    locked = stock.lock_editions([edition.pk]).get(edition.pk, edition)
    edit, _created = AppliedEdit.objects.get_or_create(
        edition=edition, key=key, defaults={"cells": {"stock": shown}}
    )
    figure = adjusted_stock(locked.stock, typed, edit.cells)
    edit.save()
    return figure


@atomic_write
def delete_editions(ids: Collection[int]) -> None:
    """With their stock movements. Orders keep their own copy of what was sold."""
    locked = stock.lock_editions(ids)
    books = {edition.book_id: edition.book for edition in locked.values()}
    others = Edition.objects.filter(book__in=books).exclude(pk__in=locked)
    for pk in books.keys() - set(others.values_list("book", flat=True)):
        text = _("“%s” would have no edition left. Delete the book instead.")
        raise Conflict(text % books[pk])
    editions = Edition.objects.filter(pk__in=locked)
    _forget_editions(editions)
    editions.delete()
    refresh_summaries(books)


def _forget_editions(editions: QuerySet[Edition]) -> None:
    for cover in editions.exclude(cover="").values_list("cover", flat=True):
        after_commit(Picture(cover).delete)
    FormerSku.objects.filter(edition__in=editions).update(ended_at=timezone.now())
    _record_former_skus(dict.fromkeys(editions.values_list("sku", flat=True)))


@atomic_write
def delete_books(ids: Collection[int]) -> None:
    """Also deletes their files, and the authors, tags, series and publishers left with no book."""
    for batch in batched(ids, BATCH_SIZE):
        batch = [*batch, *Book.objects.filter(merged_into__in=batch).values_list("pk", flat=True)]
        books = Book.objects.filter(pk__in=batch)
        locked = books.select_for_update().order_by("pk")
        for cover, ebook in locked.values_list("cover", "ebook_file"):
            if cover:
                after_commit(Picture(cover).delete)
            if ebook:
                after_commit(private_files().delete, ebook)
        signals.books_deleting.send(Book, ids=batch)
        slugs = set(Tag.objects.filter(books__in=batch).values_list("slug", flat=True))
        authors = set(Credit.objects.filter(book__in=batch).values_list("author_id", flat=True))
        _forget_editions(Edition.objects.filter(book__in=batch))
        books.delete()
        Tag.objects.filter(slug__in=slugs, books=None).delete()
        Author.objects.filter(pk__in=authors, credits=None).delete()
        Series.objects.filter(books=None).delete()
        Publisher.objects.filter(books=None).delete()
        signals.books_deleted.send(Book, ids=batch, tag_slugs=slugs)
    if not Book.objects.exists():  # An emptied shop starts afresh, so any export loads in full.
        FormerSku.objects.all().delete()


def analyze_tables() -> None:
    """Updates MySQL's statistics after an import.

    With the statistics of an empty table, it reads every tagging to find those of a few books.
    """
    if connection.vendor == "mysql":
        tables = (model._meta.db_table for model in (Book, Edition, Author, Credit, Tag, Tagging))
        db.execute(f"ANALYZE TABLE {', '.join(tables)}")


# Covers and e-book files. A replaced file is deleted after the commit.


@atomic_write
def set_cover(book: Book, cover: Resized | None) -> None:
    """Takes the result of `images.resize`. None brings back the generated cover."""
    old = _locked(book).cover
    book.cover = cover.store(f"covers/{book.pk // 1000}/{book.pk}").name if cover else ""
    save_books([Edit(book.sku, {"cover": book.cover})])
    if old and old != book.cover:
        after_commit(Picture(old).delete)


@atomic_write
def set_edition_cover(edition: Edition, cover: Resized | None) -> None:
    """None brings back its book's cover."""
    old = stock.lock_editions([edition.pk]).get(edition.pk, edition).cover
    folder = f"covers/{edition.book_id // 1000}"
    edition.cover = cover.store(f"{folder}/e{edition.pk}").name if cover else ""
    Edition.objects.filter(pk=edition.pk).update(cover=edition.cover)
    if old and old != edition.cover:
        after_commit(Picture(old).delete)


@atomic_write
def set_ebook(book: Book, file: "File[Any] | None") -> None:
    old, new = _locked(book).ebook_file.name, ""
    if file is not None:
        name = f"ebooks/{book.pk}-{secrets.token_hex(4)}.{ebook_suffix(file)}"
        new = private_files().save(name, file)
    book.ebook_file = new
    save_books([Edit(book.sku, {"ebook_file": new})])
    signals.ebook_file_changed.send(Book, book=book, had_file=bool(old))
    if old:
        after_commit(private_files().delete, old)


def _locked(book: Book) -> Book:
    return Book.objects.select_for_update().only("cover", "ebook_file").get(pk=book.pk)


def ebook_suffix(file: "File[Any]") -> str:
    """Returns "epub" or "pdf" according to the file's content, or raises `Invalid`."""
    if file.size > MAX_EBOOK_MEGABYTES * 1024 * 1024:
        raise Invalid(
            _("An e-book may take at most %(limit)d MB.") % {"limit": MAX_EBOOK_MEGABYTES}
        )
    file.seek(0)
    start = file.read(1024)
    if start.startswith(b"PK"):
        damaged = zipfile.BadZipFile, NotImplementedError, ValueError, OSError
        with suppress(*damaged), zipfile.ZipFile(file) as archive:
            if "META-INF/container.xml" in archive.namelist():
                return "epub"
    elif b"%PDF-" in start:
        return "pdf"
    raise Invalid(_("This is not a whole EPUB or PDF file."))


# Labels: authors, series, publishers and tags


def check_label_name(label: Label, text: str) -> tuple[str, str]:
    """Returns the key and the name that `rename_label` would store, or refuses."""
    model = type(label)
    read = {Author: read_authors, Tag: read_tags}.get(model, read_name)
    if len(names := read(text)) != 1:
        raise Invalid(_("Give one name, without a semicolon."))
    ((key, name),) = names.items()
    name = split_role(name)[0] if model is Author else name
    others = model._default_manager.exclude(pk=label.pk)
    if other := others.filter(**{_key_column(model): key}).first():
        raise Conflict(
            _("“%(name)s” exists already. Select both in the list, and merge them.")
            % {"name": other}
        )
    return key, name


@atomic_write
def rename_label(label: Label, text: str) -> None:
    key, name = check_label_name(label, text)
    column, row = _key_column(type(label)), type(label)._default_manager.filter(pk=label.pk)
    old_keys = dict(row.select_for_update().values_list("pk", column))
    row.update(name=name, **{column: key})
    label.refresh_from_db()
    _redirect(old_keys, to=label)
    if isinstance(label, Tag):
        signals.tags_changed.send(Tag, slugs={*old_keys.values(), key})
    elif isinstance(label, Author):
        _credit_books(old_keys, to=label)
    else:
        # No book's row changes, but search has to index the books under the new name.
        edits = [Edit(sku, book_id=pk) for pk, sku in label.books.values_list("pk", "sku")]
        before = {str(label._meta.model_name): label}
        changes = [replace(c, columns=list(before), before=before) for c in compare_edits(edits)]
        signals.books_saved.send(Book, changes=changes)


@atomic_write
def merge_labels(kept: Label, others: Collection[int]) -> None:
    """Gives `kept` the books of the other labels of its kind, and deletes those."""
    model = type(kept)
    rows = model._default_manager.filter(pk__in=others).exclude(pk=kept.pk)
    keys = dict(rows.select_for_update().values_list("pk", _key_column(model)))
    if isinstance(kept, Tag):
        _retag_books(keys, to=kept)
    elif isinstance(kept, Author):
        _credit_books(keys, to=kept)
    else:
        _relink_books(keys, to=kept)
    _redirect(keys, to=kept)
    if isinstance(kept, Tag):
        signals.tags_changed.send(Tag, slugs={*keys.values(), kept.slug})
    signals.labels_merging.send(model, kept=kept, others=list(keys))
    rows.delete()


@atomic_write
def delete_tags(slugs: Collection[str]) -> None:
    Tag.objects.filter(slug__in=slugs).delete()
    signals.tags_changed.send(Tag, slugs=slugs)


def _redirect(keys: dict[int, str], *, to: Label) -> None:
    """Makes these labels' keys, given by id, and all their earlier keys lead to `to`."""
    if isinstance(to, Tag):
        FormerSlug.objects.filter(tag__in=keys).update(tag=to)
        for slug in set(keys.values()) - {to.slug}:
            FormerSlug.objects.update_or_create(slug=slug, defaults={"tag": to})
    else:
        field = str(to._meta.model_name)
        FormerName.objects.filter(**{f"{field}__in": keys}).update(**{field: to})
        for pk, key in keys.items():
            to.former_names.create(former_id=pk, key=key)


def _credit_books(author_ids: Collection[int], *, to: Author) -> None:
    for skus in _lock_books(authors__in=author_ids):
        authors: dict[int, Names] = defaultdict(dict)
        for credit in Credit.objects.filter(book__in=skus).select_related("author"):
            credited = to if credit.author_id in author_ids else credit.author
            authors[credit.book_id][credited.key] = with_role(credited.name, credit.role)
        save_books([Edit(sku, authors=authors[pk], book_id=pk) for pk, sku in skus.items()])


def _relink_books(label_ids: Collection[int], *, to: Series | Publisher) -> None:
    field = str(to._meta.model_name)
    link: dict[str, Any] = {field: {to.key: to.name}}
    for skus in _lock_books(**{f"{field}__in": label_ids}):
        save_books([Edit(sku, **link, book_id=pk) for pk, sku in skus.items()])


def _retag_books(tag_ids: Collection[int], *, to: Tag) -> None:
    """Updates the taggings directly, since a tag may be on most of the catalogue."""
    for other in tag_ids:
        doubled = Tagging.objects.filter(tag=other, book__tags=to).values_list("pk", flat=True)
        for batch in batched(list(doubled), BATCH_SIZE):
            Tagging.objects.filter(pk__in=batch).delete()
        Tagging.objects.filter(tag=other).update(tag=to)


def _lock_books(**filters: Collection[int]) -> list[dict[int, str]]:
    """Locks all the matching books before any is written. Returns batches of SKUs by id."""
    ids = sorted(set(Book.objects.filter(**filters).values_list("pk", flat=True)))
    books = Book.objects.select_for_update().order_by("pk").values_list("pk", "sku")
    return [dict(books.filter(pk__in=batch)) for batch in batched(ids, BATCH_SIZE)]
