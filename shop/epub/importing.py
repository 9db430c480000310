"""Importing an EPUB, for the command and the admin. It is read whole before anything is saved."""

import hashlib
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import IO, Any

from django.core.files import File
from django.db import transaction
from django.utils.translation import gettext as _

from core.db import atomic_write
from core.errors import Invalid
from core.images import Picture
from shop.catalogue import files
from shop.catalogue.editing import Edit, save_books
from shop.catalogue.models import Book, private_files
from shop.catalogue.renaming import PresentNames
from shop.epub.chapters import Tally, save_chapters
from shop.epub.manuscript import Manuscript, Track, read_manuscript
from shop.epub.matching import sku_for
from shop.epub.metadata import Metadata
from shop.epub.remarks import Remarks
from shop.epub.sample import sample_length
from shop.publishing.editing import chapters_changed, locked_edition
from shop.publishing.models import Chapter, Edition

MAX_FREE = 1_000_000


@dataclass(frozen=True)
class Imported:
    edition: Edition
    is_new: bool
    tally: Tally
    chose_sample: bool
    replaces_file: bool
    chapters: list[Chapter]  # Without their text.
    remarks: list[str]


def import_epub(
    file: IO[bytes],
    name: str,
    *,
    sku: str = "",
    free: int | None = None,
    listed: bool = True,
    dry_run: bool = False,
    track: Track = iter,
) -> Imported:
    """Into the book with this SKU, or else the EPUB's own. If that is made, it is `listed`."""
    if free is not None and not 0 <= free <= MAX_FREE:
        raise Invalid(_("The number of free chapters is from 0 to %s.") % f"{MAX_FREE:,}")
    if sku and not Book.objects.filter(sku=sku).exists():
        raise Invalid(_("No book has the SKU %r. Leave the SKU out to make the book.") % sku)
    remarks = Remarks()
    with TemporaryDirectory(prefix="bookhall-epub-") as folder:
        manuscript = read_manuscript(file, PurePath(name).stem, Path(folder), remarks, track)
        sku = sku or sku_for(manuscript.metadata)
        return _save(manuscript, file, sku, remarks, free=free, listed=listed, dry_run=dry_run)


@atomic_write
def _save(
    manuscript: Manuscript,
    file: IO[bytes],
    sku: str,
    remarks: Remarks,
    *,
    free: int | None,
    listed: bool,
    dry_run: bool,
) -> Imported:
    with ExitStack() as undo:
        stored = Book.objects.select_for_update().filter(sku=sku).first()
        edit = _filling_gaps(sku, stored, manuscript.metadata, listed=listed)
        book = save_books([replace(edit, **PresentNames().of(edit))])[0].book
        edition = locked_edition(book)
        is_first = not edition.chapters.exists()
        tally = save_chapters(edition, manuscript, remarks, undo, keeps_sample=free is None)
        if is_first:
            edition.is_right_to_left = manuscript.metadata.is_right_to_left
            edition.free_chapters = sample_length(manuscript.parts)
        if free is not None:
            edition.free_chapters = free
        edition.save()
        undo.callback(_discard_new_files, book, book.cover, book.ebook_file.name)
        if manuscript.cover and not book.cover:
            files.set_cover(book, manuscript.cover)
        replaces_file = _take_file(book, edition, file, remarks)
        chapters_changed(edition)
        edition.book.refresh_from_db()
        chapters = list(edition.chapters.all().without_text())
        if dry_run:
            transaction.set_rollback(True)
        else:
            undo.pop_all()
    chose_sample = is_first and free is None
    return Imported(
        edition, stored is None, tally, chose_sample, replaces_file, chapters, remarks.lines()
    )


def _take_file(book: Book, edition: Edition, file: IO[bytes], remarks: Remarks) -> bool:
    """Whether it took the place of another EPUB. A PDF stays, since that is what was sold."""
    if book.ebook_kind == "PDF":
        remarks.add(_("Buyers get an EPUB built from the chapters, and keep the file"), "PDF")
        return False
    had_file, is_same = bool(book.ebook_file), _has_this_file(book, file)
    if not is_same:
        files.set_ebook(book, File(file))
    edition.chapters.update(in_file=False)
    edition.chapters.filter(markdown="").exclude(source="").update(in_file=True)
    edition.matches_file = True
    return had_file and not is_same


def _filling_gaps(sku: str, book: Book | None, said: Metadata, *, listed: bool) -> Edit:
    if book is None:
        whole = said.values | {"is_listed": listed}
        return Edit(sku, whole, said.authors, said.tags, said.series, said.publisher)
    values: dict[str, Any] = {
        name: value for name, value in said.values.items() if getattr(book, name) in ("", None)
    }
    if book.series_id:
        values.pop("series_position", None)
    return Edit(
        sku,
        values,
        authors=None if book.byline else said.authors,
        tags=None if book.tags.exists() else said.tags,
        series=None if book.series_id else said.series,
        publisher=None if book.publisher_id else said.publisher,
    )


def _has_this_file(book: Book, file: IO[bytes]) -> bool:
    if book.ebook_file:
        with suppress(FileNotFoundError), private_files().open(str(book.ebook_file.name)) as kept:
            return _fingerprint(kept) == _fingerprint(file)
    return False


def _fingerprint(file: IO[bytes]) -> bytes:
    fingerprint = hashlib.sha256()
    for chunk in File(file).chunks():
        fingerprint.update(chunk)
    return fingerprint.digest()


def _discard_new_files(book: Book, old_cover: str, old_ebook: str | None) -> None:
    if book.cover != old_cover:
        Picture(book.cover).delete()
    if book.ebook_file and book.ebook_file.name != old_ebook:
        private_files().delete(str(book.ebook_file.name))
