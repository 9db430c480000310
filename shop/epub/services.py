"""Imports an EPUB, for the command and the admin. It is parsed whole before anything is saved."""

import hashlib
import secrets
from collections import defaultdict
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import IO, Any

from django.core.files import File
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from core.db import atomic_write
from core.errors import Invalid
from core.images import Picture
from shop.catalogue.edits import Edit
from shop.catalogue.models import Book, private_files
from shop.catalogue.queries import CurrentNames, books_by_sku
from shop.catalogue.services import save_books, set_cover, set_ebook
from shop.chapters.models import Chapter, Illustration, Manuscript
from shop.chapters.services import (
    chapters_changed,
    discard_picture_files,
    lock_manuscript,
    next_chapter_number,
    set_chapter_text,
)
from shop.epub.matches import HiddenText, match_chapters, sample_length, sku_for
from shop.epub.metadata import Metadata
from shop.epub.parser import ParsedChapter, ParsedEpub, Track, parse_epub
from shop.epub.remarks import Remarks

MAX_FREE = 1_000_000


@dataclass
class ChapterCounts:
    added: int = 0
    changed: int = 0
    unchanged: int = 0
    removed: int = 0


@dataclass(frozen=True)
class ImportResult:
    manuscript: Manuscript
    is_new: bool
    counts: ChapterCounts
    chose_sample: bool
    replaces_file: bool
    chapters: list[Chapter]  # Their text is deferred.
    remarks: list[str]

    def summary(self) -> list[str]:
        """The sentences that report a finished import."""
        book = self.manuscript.book
        message = (
            _("Added “%(title)s”, with the SKU %(sku)s.")
            if self.is_new
            else _("Updated “%(title)s” (%(sku)s).")
        )
        return [message % {"title": book.title, "sku": book.sku}, *self.details()]

    def details(self) -> list[str]:
        """The sentences that are true of a dry run too."""
        size = ngettext(
            "It has %(count)d chapter and %(words)s words.",
            "It has %(count)d chapters and %(words)s words.",
            len(self.chapters),
        ) % {"count": len(self.chapters), "words": f"{sum(c.words for c in self.chapters):,}"}
        changes = _(
            "Chapters: %(added)d added, %(changed)d changed, %(unchanged)d unchanged, "
            "%(removed)d removed."
        )
        return [*([] if self.is_new else [changes % vars(self.counts)]), size, self._sample()]

    def _sample(self) -> str:
        free = self.manuscript.free_chapters
        if free is None or free >= len(self.chapters):
            return _("Every chapter is free.")
        if not free:
            return _("No chapter is free.")
        return ngettext(
            "The first chapter, “%(last)s”, is free.",
            "The first %(count)d chapters are free, through “%(last)s”.",
            free,
        ) % {"count": free, "last": self.chapters[free - 1].title}


def import_epub(
    file: IO[bytes],
    name: str,
    *,
    sku: str = "",
    free: int | None = None,
    listed: bool = True,
    dry_run: bool = False,
    track: Track = iter,
) -> ImportResult:
    """Imports into the book with this SKU, or else into the book that the file describes.

    `listed` applies only if that book is new. `track` wraps the pages, to show progress.
    """
    if free is not None and not 0 <= free <= MAX_FREE:
        raise Invalid(_("The number of free chapters is from 0 to %s.") % f"{MAX_FREE:,}")
    if sku and not books_by_sku(Book.objects.all(), [sku]):
        raise Invalid(_("No book has the SKU %r. Leave the SKU out to make the book.") % sku)
    remarks = Remarks()
    with TemporaryDirectory(prefix="bookhall-epub-") as folder:
        epub = parse_epub(file, PurePath(name).stem, Path(folder), remarks, track)
        sku = sku or sku_for(epub.metadata)
        return _save(epub, file, sku, remarks, free=free, listed=listed, dry_run=dry_run)


@atomic_write
def _save(
    epub: ParsedEpub,
    file: IO[bytes],
    sku: str,
    remarks: Remarks,
    *,
    free: int | None,
    listed: bool,
    dry_run: bool,
) -> ImportResult:
    # Files are not part of the transaction, so `undo` deletes the new ones if it rolls back.
    with ExitStack() as undo:
        stored = books_by_sku(Book.objects.select_for_update(), [sku]).get(sku)
        sku = stored.sku if stored else sku
        edit = _edit_from_metadata(sku, stored, epub.metadata, listed=listed)
        book = save_books([replace(edit, **CurrentNames().of(edit))])[0].book
        manuscript = lock_manuscript(book)
        is_first = not manuscript.chapters.exists()
        counts = _save_chapters(manuscript, epub, remarks, undo, keeps_sample=free is None)
        if is_first:
            manuscript.is_right_to_left = epub.metadata.is_right_to_left
            manuscript.free_chapters = sample_length(epub.chapters)
        if free is not None:
            manuscript.free_chapters = free
        manuscript.save()
        undo.callback(_discard_new_files, book, book.cover, book.ebook_file.name)
        if epub.cover and not book.cover:
            set_cover(book, epub.cover)
        replaces_file = _store_file(book, manuscript, file, remarks)
        chapters_changed(manuscript)
        manuscript.book.refresh_from_db()
        chapters = list(manuscript.chapters.all().without_text())
        if dry_run:
            transaction.set_rollback(True)
        else:
            undo.pop_all()
    chose_sample = is_first and free is None
    return ImportResult(
        manuscript, stored is None, counts, chose_sample, replaces_file, chapters, remarks.lines()
    )


def _edit_from_metadata(sku: str, book: Book | None, metadata: Metadata, *, listed: bool) -> Edit:
    """Fills in what the book lacks, and overwrites nothing."""
    if book is None:
        whole = metadata.values | {"is_listed": listed}
        return Edit(
            sku, whole, metadata.authors, metadata.tags, metadata.series, metadata.publisher
        )
    values: dict[str, Any] = {
        name: value for name, value in metadata.values.items() if getattr(book, name) in ("", None)
    }
    if book.series_id:
        values.pop("series_position", None)
    return Edit(
        sku,
        values,
        authors=None if book.byline else metadata.authors,
        tags=None if book.tags.exists() else metadata.tags,
        series=None if book.series_id else metadata.series,
        publisher=None if book.publisher_id else metadata.publisher,
    )


def _store_file(book: Book, manuscript: Manuscript, file: IO[bytes], remarks: Remarks) -> bool:
    """Returns whether it replaced another EPUB. A PDF stays, since that is what was sold."""
    if book.ebook_kind == "PDF":
        remarks.add(_("Buyers get an EPUB built from the chapters, and keep the file"), "PDF")
        return False
    had_file, is_same = bool(book.ebook_file), _has_this_file(book, file)
    if not is_same:
        set_ebook(book, File(file))
    manuscript.chapters.update(in_file=False)
    manuscript.chapters.filter(markdown="").exclude(source="").update(in_file=True)
    manuscript.matches_file = True
    return had_file and not is_same


def _has_this_file(book: Book, file: IO[bytes]) -> bool:
    if book.ebook_file:
        with suppress(FileNotFoundError), private_files().open(str(book.ebook_file.name)) as stored:
            return _fingerprint(stored) == _fingerprint(file)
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


def _save_chapters(
    manuscript: Manuscript,
    epub: ParsedEpub,
    remarks: Remarks,
    undo: ExitStack,
    *,
    keeps_sample: bool,
) -> ChapterCounts:
    """Makes the stored chapters match the EPUB's. The caller locks and saves the manuscript."""
    stored = list(manuscript.chapters.prefetch_related("illustrations"))
    numbers = count(next_chapter_number(manuscript))
    manuscript.last_number = next_chapter_number(manuscript) - 1
    paid = HiddenText(stored, lambda chapter: chapter.is_free)
    unpublished = HiddenText(
        [c for c in stored if not _is_written_here(c)], lambda c: c.is_published
    )
    # A chapter that seems new may be part of an unpublished one, or that one under another title.
    has_unpublished = any(
        not (chapter.is_published or _is_written_here(chapter)) for chapter in stored
    )
    publish_at = None if has_unpublished else timezone.now()
    imported = [
        chapter or Chapter(manuscript=manuscript, number=next(numbers), publish_at=publish_at)
        for chapter in match_chapters(epub.chapters, stored)
    ]
    epub.links.set_hrefs([chapter.number for chapter in imported])
    by_number = {
        chapter.number: parsed for chapter, parsed in zip(imported, epub.chapters, strict=True)
    }
    counts = ChapterCounts()
    for chapter in stored:
        if chapter.number not in by_number and not _is_written_here(chapter):
            remarks.add(_("Not in this file, so removed"), chapter.title)
            discard_picture_files(chapter.illustrations.all())
            Chapter.objects.filter(pk=chapter.pk).delete()
            counts.removed += 1
    ordered = _in_order(imported, stored)
    for position, chapter in enumerate(ordered, start=1):
        if chapter.pk and chapter.position != position:
            Chapter.objects.filter(pk=chapter.pk).update(position=position)
        chapter.position = position
        if chapter.pk and _is_written_here(chapter):
            remarks.add(_("Written in the admin, and kept as it is"), chapter.title)
        elif not chapter.pk:
            _save_chapter(chapter, by_number[chapter.number], remarks, undo)
            counts.added += 1
            if has_unpublished:
                remarks.add(
                    _("Added as drafts, since other chapters are unpublished"), chapter.title
                )
        elif _save_chapter(chapter, by_number[chapter.number], remarks, undo):
            counts.changed += 1
        else:
            counts.unchanged += 1
    if joined := unpublished.first_to_expose(imported):
        reason = _(
            "“%s” is published, and in this file it seems to hold the text of a chapter that is "
            "not. Publish or delete that chapter first."
        )
        raise Invalid(reason % joined.title)
    if keeps_sample and (opened := paid.first_to_expose(ordered)):
        manuscript.free_chapters = opened.position - 1
        remarks.add(
            _("So that no paid text becomes free, the sample now stops before"), opened.title
        )
    return counts


def _is_written_here(chapter: Chapter) -> bool:
    return bool(chapter.markdown) or not chapter.source


def _in_order(imported: list[Chapter], stored: list[Chapter]) -> list[Chapter]:
    """A chapter written in the admin stays after the one that it followed."""
    in_file = {chapter.number for chapter in imported}
    following: dict[int | None, list[Chapter]] = defaultdict(list)
    last = None
    for chapter in stored:
        if chapter.number in in_file:
            last = chapter.number
        elif _is_written_here(chapter):
            following[last].append(chapter)
    ordered = following[None]
    for chapter in imported:
        ordered += [chapter, *following[chapter.number]]
    return ordered


def _save_chapter(
    chapter: Chapter, parsed: ParsedChapter, remarks: Remarks, undo: ExitStack
) -> bool:
    """Returns whether anything changed."""
    before = chapter.title, chapter.source, chapter.html
    chapter.source = parsed.source
    if parsed.title != chapter.source_title:  # Otherwise a title given in the admin stays.
        chapter.title, chapter.source_title = parsed.title, ""
    set_chapter_text(chapter, parsed.html(remarks))
    if chapter.is_matter != parsed.is_front_or_back_matter:
        chapter.is_matter = parsed.is_front_or_back_matter
        Chapter.objects.filter(pk=chapter.pk).update(is_matter=chapter.is_matter)
    is_changed = before != (chapter.title, chapter.source, chapter.html)
    stored_names = _prune_pictures(chapter, set(parsed.pictures)) if chapter.pk else set()
    if is_changed:
        chapter.changed_at = timezone.now()
        chapter.save()
    for name in parsed.pictures.keys() - stored_names:
        picture = parsed.pictures[name]
        path = f"illustrations/{chapter.manuscript_id}/{secrets.token_hex(4)}-{name}"
        undo.callback(private_files().delete, path)
        with picture.file.open("rb") as content:
            path = private_files().save(path, File(content))
        Illustration.objects.create(
            chapter=chapter, name=name, file=path, content_type=picture.content_type
        )
    return is_changed


def _prune_pictures(chapter: Chapter, names: set[str]) -> set[str]:
    """Deletes the chapter's other pictures, and returns the names of those that remain."""
    stored_names = {
        each.name
        for each in chapter.illustrations.all()
        if each.name in names and private_files().exists(str(each.file.name))
    }
    if len(stored_names) < len(chapter.illustrations.all()):
        discard_picture_files(unwanted := chapter.illustrations.exclude(name__in=stored_names))
        unwanted.delete()
    return stored_names
