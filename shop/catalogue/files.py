"""A book's cover and e-book. A file that is replaced goes once the change has committed."""

import secrets
import zipfile
from typing import IO, Any

from django.core.files import File
from django.utils.translation import gettext as _

from core.db import after_commit, atomic_write
from core.errors import Invalid
from core.images import Picture, Resized
from shop.catalogue.editing import Edit, save_books
from shop.catalogue.models import Book, private_files
from shop.publishing.models import Chapter, Edition

MAX_EBOOK_MEGABYTES = 200


@atomic_write
def set_cover(book: Book, cover: Resized | None) -> None:
    """`set_cover(book, images.resize(data))`; None brings back the typographic cover."""
    old = _locked(book).cover
    book.cover = cover.store(f"covers/{book.pk // 1000}/{book.pk}").name if cover else ""
    save_books([Edit(book.sku, {"cover": book.cover})])
    if old and old != book.cover:
        after_commit(Picture(old).delete)


@atomic_write
def set_ebook(book: Book, file: "File[Any] | None") -> None:
    old, new = _locked(book).ebook_file.name, ""
    if file is not None:
        name = f"ebooks/{book.pk}-{secrets.token_hex(4)}.{ebook_suffix(file)}"
        new = private_files().save(name, file)
    book.ebook_file = new
    save_books([Edit(book.sku, {"ebook_file": new})])
    Edition.objects.filter(book=book.pk).update(matches_file=False)
    # A file may hold any chapter written so far. One that corrects all that buyers have does not.
    chapters = Chapter.objects.filter(edition=book.pk)
    if not old or chapters.published().exists():
        chapters.update(in_file=True)
    if old:
        after_commit(private_files().delete, old)


def _locked(book: Book) -> Book:
    return Book.objects.select_for_update().only("cover", "ebook_file").get(pk=book.pk)


def ebook_suffix(file: "File[Any]") -> str:
    """By what the file holds, whatever it is called. Raises `Invalid`."""
    if file.size > MAX_EBOOK_MEGABYTES * 1024 * 1024:
        raise Invalid(
            _("An e-book may take at most %(limit)d MB.") % {"limit": MAX_EBOOK_MEGABYTES}
        )
    file.seek(0)
    start = file.read(1024)
    if start.startswith(b"PK"):
        if _is_epub(file):
            return "epub"
    elif b"%PDF-" in start:
        return "pdf"
    raise Invalid(_("This is not a whole EPUB or PDF file."))


def _is_epub(file: IO[bytes]) -> bool:
    try:
        with zipfile.ZipFile(file) as archive:
            return "META-INF/container.xml" in archive.namelist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError):
        return False
