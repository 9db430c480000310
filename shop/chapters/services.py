"""The writes to a book's chapters. Each locks the book first, and leaves positions contiguous."""

import secrets
from contextlib import suppress
from datetime import datetime
from difflib import SequenceMatcher
from itertools import chain, count
from pathlib import PurePath

from django.core.files.base import ContentFile
from django.db.models import F, Max, QuerySet
from django.utils import timezone
from django.utils.text import slugify
from django.utils.translation import gettext as _

from core.batches import batched
from core.db import after_commit, atomic_write
from core.errors import Conflict, Invalid
from core.images import Resized
from core.text import digest
from core.words import count_html_words
from shop.catalogue.edits import Edit
from shop.catalogue.models import Book, private_files
from shop.catalogue.services import save_books
from shop.chapters.markdown import PICTURE_FOLDER, render_markdown
from shop.chapters.models import Chapter, Illustration, Manuscript
from shop.chapters.paragraphs import number_paragraphs
from shop.chapters.queries import render_chapter
from shop.chapters.signals import chapters_written
from shop.chapters.titles import is_matter_title
from shop.orders.queries import ordered_ebooks

MAX_PICTURES = 100
WORDS_COMPARED = 1000


class EditConflict(Conflict):
    def __init__(self, saved: Chapter) -> None:
        super().__init__(_("This chapter has been changed since you opened it."))
        self.saved = saved


@atomic_write
def add_chapter(
    book: Book, *, title: str, clean_html: str, markdown: str = "", publish_at: datetime | None
) -> Chapter:
    """Appends a chapter whose HTML is already sanitised."""
    manuscript = lock_manuscript(book)
    chapter = Chapter(
        manuscript=manuscript,
        number=next_chapter_number(manuscript),
        position=manuscript.chapters.count() + 1,
        title=title,
        is_matter=is_matter_title(title),
        markdown=markdown,
        publish_at=publish_at,
    )
    set_chapter_text(chapter, clean_html)
    chapter.save()
    chapters_changed(manuscript)
    return chapter


@atomic_write
def write_chapter(
    book: Book, *, title: str, markdown: str, publish_at: datetime | None, key: str = ""
) -> Chapter:
    """Appends a chapter written in Markdown.

    The same form may be submitted again, unchanged or corrected. Its `key` then finds the chapter
    that it created, which is updated rather than added twice.
    """
    html = render_markdown(markdown).html
    _require_text(html, publish_at)
    chapters, prefix = lock_manuscript(book).chapters, f"{digest(key)}:"
    earlier = chapters.filter(submission__startswith=prefix).order_by("pk").last() if key else None
    last = chapters.last()
    if earlier and _is_correction_of(earlier, title, markdown):
        if earlier.is_published and publish_at and publish_at <= timezone.now():
            publish_at = earlier.publish_at
        typed = Chapter(title=title, markdown=markdown, publish_at=publish_at)
        version = earlier.submission.removeprefix(prefix)
        if typed.version == version:
            return earlier
        chapter = edit_chapter(
            earlier, version=version, title=title, markdown=markdown, publish_at=publish_at
        )
    elif last and not last.is_imported and (last.title, last.markdown) == (title, markdown):
        return schedule_chapter(last, publish_at)
    else:
        chapter = add_chapter(
            book, title=title, clean_html=html, markdown=markdown, publish_at=publish_at
        )
    if key:
        chapter.submission = prefix + chapter.version
        chapter.save(update_fields=["submission"])
    return chapter


def _is_correction_of(chapter: Chapter, title: str, markdown: str) -> bool:
    """Tells a correction from the next chapter, written by going back to the same form."""
    saved, typed = (text.split()[:WORDS_COMPARED] for text in (chapter.markdown, markdown))
    is_alike = bool(saved) and SequenceMatcher(None, saved, typed).ratio() > 0.5
    return chapter.title == title or is_alike


@atomic_write
def edit_chapter(
    chapter: Chapter,
    *,
    version: str,
    title: str,
    markdown: str | None = None,
    publish_at: datetime | None,
) -> Chapter:
    """`version` is the one that the editor was shown. Without `markdown` the text is kept."""
    chapter = _lock_chapter(chapter)
    text = chapter.markdown if markdown is None else markdown
    is_revised = (title, text) != (chapter.title, chapter.markdown)
    if version != chapter.version and (is_revised or publish_at != chapter.publish_at):
        raise EditConflict(chapter)
    if text != chapter.markdown:
        _require_not_imported(chapter)
        set_chapter_text(chapter, render_chapter(chapter, text).html)
    if not chapter.is_imported or text != chapter.markdown:
        _require_text(chapter.html, publish_at)
    if is_revised:
        if chapter.source:
            chapter.source_title = chapter.source_title or chapter.title
        if title != chapter.title:
            chapter.is_matter = is_matter_title(title)
        chapter.title, chapter.markdown = title, text
        _save_revision(chapter)
    return schedule_chapter(chapter, publish_at)


@atomic_write
def schedule_chapter(chapter: Chapter, publish_at: datetime | None) -> Chapter:
    """Sets the time of publication. None makes the chapter a draft."""
    chapter = _lock_chapter(chapter)
    if publish_at != chapter.publish_at:
        chapter.publish_at = publish_at
        chapter.save(update_fields=["publish_at"])
        chapters_changed(chapter.manuscript)
    return chapter


@atomic_write
def move_chapter(chapter: Chapter, position: int) -> Chapter:
    """A position past either end of the book means that end."""
    chapter = _lock_chapter(chapter)
    chapters = chapter.manuscript.chapters
    old, new = chapter.position, max(1, min(position, chapters.count()))
    if new != old:
        between = chapters.filter(position__range=sorted((old, new))).exclude(pk=chapter.pk)
        between.update(position=F("position") + 1 if new < old else F("position") - 1)
        chapter.position = new
        chapter.save(update_fields=["position"])
        if (free := chapter.manuscript.free_chapters) and old <= free < new:
            chapter.manuscript.free_chapters = free - 1  # Or a paid chapter would become free.
            chapter.manuscript.save(update_fields=["free_chapters"])
        chapters_changed(chapter.manuscript, outdates_file=chapter.in_file)
    return chapter


@atomic_write
def delete_chapter(chapter: Chapter) -> None:
    chapter = _lock_chapter(chapter)
    manuscript, total = chapter.manuscript, chapter.manuscript.chapters.count()
    if total == 1 and ordered_ebooks().filter(book=manuscript.pk, book__ebook_file="").exists():
        raise Conflict(_("This chapter is all that the e-book’s buyers have, so it must stay."))
    if manuscript.free_chapters and chapter.position <= manuscript.free_chapters < total:
        manuscript.free_chapters -= 1  # Or the first paid chapter would become free.
    manuscript.last_number = max(manuscript.last_number, chapter.number)
    manuscript.save()
    discard_picture_files(chapter.illustrations.all())
    chapter.delete()
    manuscript.chapters.filter(position__gt=chapter.position).update(position=F("position") - 1)
    chapters_changed(manuscript, outdates_file=chapter.in_file)


@atomic_write
def set_chapter_options(book: Book, **options: int | bool | None) -> Manuscript:
    """Sets any of `free_chapters`, `is_serial`, `is_right_to_left` and `allows_comments`."""
    manuscript = lock_manuscript(book)
    for name, value in options.items():
        setattr(manuscript, name, value)
    manuscript.save()
    chapters_changed(manuscript)
    return manuscript


@atomic_write
def add_picture(chapter: Chapter, filename: str, picture: Resized) -> Illustration:
    """Names the picture after its file, with a number if that name is taken."""
    chapter = _lock_chapter(chapter)
    _require_not_imported(chapter)
    stem = slugify(PurePath(filename).stem)[:60] or "picture"
    content = picture.by_width[picture.size[0]]
    for existing in chapter.illustrations.filter(name__startswith=stem):
        with suppress(FileNotFoundError), existing.file.open("rb") as file:
            if file.read() == content:
                return existing
    taken = set(chapter.illustrations.values_list("name", flat=True))
    if len(taken) >= MAX_PICTURES:
        raise Invalid(_("A chapter may have at most %d pictures.") % MAX_PICTURES)
    names = chain([f"{stem}.webp"], (f"{stem}-{n}.webp" for n in count(2)))
    name = next(name for name in names if name not in taken)
    path = f"illustrations/{chapter.manuscript_id}/{secrets.token_hex(8)}.webp"
    stored = private_files().save(path, ContentFile(content))
    added = chapter.illustrations.create(name=name, file=stored, content_type="image/webp")
    before = chapter.html
    set_chapter_text(chapter, render_chapter(chapter, chapter.markdown).html)
    if chapter.html != before:  # The text already referred to this picture.
        _save_revision(chapter)
    return added


@atomic_write
def remove_picture(chapter: Chapter, name: str) -> None:
    chapter = _lock_chapter(chapter)
    _require_not_imported(chapter)
    if f'src="{PICTURE_FOLDER}{name}"' in chapter.html:
        raise Conflict(_("The saved text shows %s. Take it out and save first.") % name)
    unwanted = chapter.illustrations.filter(name=name)
    discard_picture_files(unwanted)
    unwanted.delete()


def discard_picture_files(illustrations: QuerySet[Illustration]) -> None:
    """Call this before deleting the rows. Files that no chapter uses go after the commit."""
    if names := set(illustrations.values_list("file", flat=True)):
        after_commit(_delete_unused, names)


def _delete_unused(names: set[str]) -> None:
    for batch in batched(names, 500):
        in_use = Illustration.objects.filter(file__in=batch).values_list("file", flat=True)
        for name in set(batch).difference(in_use):
            private_files().delete(name)


# The steps that the writes share. The EPUB import uses the public ones too.


def lock_manuscript(book: Book) -> Manuscript:
    """Locks the book and returns its manuscript, which is created if necessary."""
    list(Book.objects.filter(pk=book.pk).select_for_update().values_list("pk"))
    return Manuscript.objects.get_or_create(book=book)[0]


def _lock_chapter(chapter: Chapter) -> Chapter:
    """Locks the book and reads the chapter again."""
    manuscript = lock_manuscript(chapter.manuscript.book)
    if found := manuscript.chapters.filter(pk=chapter.pk).first():
        return found
    raise Conflict(_("This chapter has been deleted."))


def next_chapter_number(manuscript: Manuscript) -> int:
    highest: int = manuscript.chapters.aggregate(number=Max("number", default=0))["number"]
    return max(highest, manuscript.last_number) + 1


def set_chapter_text(chapter: Chapter, clean_html: str) -> None:
    """Sets the HTML and the fields that derive from it, without saving."""
    html, chapter.paragraphs = number_paragraphs(clean_html)
    if html != chapter.html:
        chapter.html, chapter.words = html, count_html_words(html)
        chapter.changed_at = timezone.now()


def _save_revision(chapter: Chapter) -> None:
    """Saves a locked chapter whose title or text has changed."""
    chapter.changed_at = timezone.now()
    chapter.save()
    chapters_changed(chapter.manuscript, outdates_file=chapter.in_file)


def chapters_changed(manuscript: Manuscript, *, outdates_file: bool = False) -> None:
    """Updates the manuscript and the book. It is the last step of every write."""
    manuscript.matches_file &= not outdates_file
    manuscript.last_number = next_chapter_number(manuscript) - 1
    manuscript.save(update_fields=["matches_file", "last_number"])
    save_books([Edit(manuscript.book.sku, {"has_chapters": manuscript.chapters.exists()})])
    chapters_written.send(Manuscript, manuscript=manuscript)


def _require_not_imported(chapter: Chapter) -> None:
    if chapter.is_imported:
        raise Conflict(_("This chapter's text comes from an EPUB. Import a corrected file."))


def _require_text(html: str, publish_at: datetime | None) -> None:
    if publish_at and not html.strip():
        raise Invalid(_("A chapter without any text can only be a draft."))
