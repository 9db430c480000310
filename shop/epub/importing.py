"""Importing an EPUB, for the command and the admin. It is read whole before anything is saved."""

import hashlib
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import IO, Any

from django.core.files import File
from django.utils.translation import gettext as _

from core.errors import Invalid
from core.images import Picture
from core.transactions import atomic_write
from shop.catalogue import files
from shop.catalogue.editing import Edit, save_books
from shop.catalogue.models import Book, private_files
from shop.epub.chapters import Tally, save_chapters
from shop.epub.manuscript import Manuscript, Track, read_manuscript
from shop.epub.matching import sku_for
from shop.epub.metadata import Metadata
from shop.epub.remarks import Remarks
from shop.epub.sample import sample_length
from shop.publishing.editing import chapters_changed, locked_edition
from shop.publishing.models import Edition

MAX_FREE = 1_000_000


@dataclass(frozen=True)
class Imported:
    edition: Edition
    is_new: bool
    tally: Tally
    chose_sample: bool
    remarks: list[str]


def import_epub(
    file: IO[bytes], name: str, *, sku: str = "", free: int | None = None, track: Track = iter
) -> Imported:
    """Into the book with this SKU, or else the EPUB's own, which is made if need be."""
    if free is not None and not 0 <= free <= MAX_FREE:
        raise Invalid(_("The number of free chapters is from 0 to %s.") % f"{MAX_FREE:,}")
    if sku and not Book.objects.filter(sku=sku).exists():
        raise Invalid(_("No book has the SKU %r. Leave the SKU out to make the book.") % sku)
    remarks = Remarks()
    with TemporaryDirectory(prefix="bookhall-epub-") as folder:
        manuscript = read_manuscript(file, PurePath(name).stem, Path(folder), remarks, track)
        return _save(manuscript, file, sku or sku_for(manuscript.metadata), free, remarks)


@atomic_write
def _save(
    manuscript: Manuscript, file: IO[bytes], sku: str, free: int | None, remarks: Remarks
) -> Imported:
    with ExitStack() as undo:
        stored = Book.objects.select_for_update().filter(sku=sku).first()
        book = save_books([_filling_gaps(sku, stored, manuscript.metadata)])[0].book
        edition = locked_edition(book)
        is_first = not edition.chapters.exists()
        tally = save_chapters(edition, manuscript, remarks, undo)
        if is_first:
            edition.is_right_to_left = manuscript.metadata.is_right_to_left
            edition.free_chapters = sample_length(manuscript.parts)
        if free is not None:
            edition.free_chapters = free
        edition.save()
        undo.callback(_discard_new_files, book, book.cover, book.ebook_file.name)
        if manuscript.cover and not book.cover:
            files.set_cover(book, manuscript.cover)
        if not _has_this_file(book, file):
            if book.ebook_kind == "PDF":
                remarks.add(_("The EPUB took the place of the book’s e-book file"), "PDF")
            files.set_ebook(book, File(file))
        chapters_changed(edition, matches_file=not tally.kept)
        edition.book.refresh_from_db()
        undo.pop_all()
    return Imported(edition, stored is None, tally, is_first and free is None, remarks.lines())


def _filling_gaps(sku: str, book: Book | None, said: Metadata) -> Edit:
    if book is None:
        return Edit(sku, said.values, said.authors, said.tags, said.series, said.publisher)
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
