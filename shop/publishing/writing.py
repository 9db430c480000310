"""Chapters as a person writes them: Markdown, and the pictures it shows."""

import secrets
from contextlib import suppress
from datetime import datetime
from difflib import SequenceMatcher
from itertools import chain, count
from pathlib import PurePath

from django.core.files.base import ContentFile
from django.utils import timezone
from django.utils.text import slugify
from django.utils.translation import gettext as _

from core.db import atomic_write
from core.errors import Conflict, Invalid
from core.images import Resized
from core.text import digest
from shop.catalogue.models import Book, private_files
from shop.publishing import editing, files, manuscript
from shop.publishing.models import Chapter, Illustration

MAX_PICTURES = 100
WORDS_COMPARED = 1000


class ChangedMeanwhile(Conflict):
    def __init__(self, saved: Chapter) -> None:
        super().__init__(_("This chapter has been changed since you opened it."))
        self.saved = saved


def rendered(chapter: Chapter, markdown: str) -> manuscript.Rendered:
    names = chapter.illustrations.values_list("name", flat=True) if chapter.pk else ()
    return manuscript.render(markdown, set(names))


@atomic_write
def write_chapter(
    book: Book, *, title: str, markdown: str, publish_at: datetime | None, key: str = ""
) -> Chapter:
    """At the end of the book. Sent again, as it was or mended under one `key`, it is added once."""
    html = manuscript.render(markdown).html
    _require_text(html, publish_at)
    chapters, prefix = editing.locked_edition(book).chapters, f"{digest(key)}:"
    earlier = chapters.filter(written_as__startswith=prefix).order_by("pk").last() if key else None
    last = chapters.last()
    if earlier and _is_the_same(earlier, title, markdown):
        if earlier.is_published and publish_at and publish_at <= timezone.now():
            publish_at = earlier.publish_at
        typed = Chapter(title=title, markdown=markdown, publish_at=publish_at)
        version = earlier.written_as.removeprefix(prefix)
        if typed.version == version:
            return earlier
        chapter = edit_chapter(
            earlier, version=version, title=title, markdown=markdown, publish_at=publish_at
        )
    elif last and not last.is_imported and (last.title, last.markdown) == (title, markdown):
        return editing.schedule(last, publish_at)
    else:
        chapter = editing.add_chapter(
            book, title=title, clean_html=html, markdown=markdown, publish_at=publish_at
        )
    if key:
        chapter.written_as = prefix + chapter.version
        chapter.save(update_fields=["written_as"])
    return chapter


def _is_the_same(chapter: Chapter, title: str, markdown: str) -> bool:
    """Someone may also go back to the form to write the next chapter in it."""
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
    """`version` is that of the chapter as its editor saw it. Without `markdown` the text stays."""
    chapter = editing.locked_chapter(chapter)
    text = chapter.markdown if markdown is None else markdown
    is_revised = (title, text) != (chapter.title, chapter.markdown)
    if version != chapter.version and (is_revised or publish_at != chapter.publish_at):
        raise ChangedMeanwhile(chapter)
    if text != chapter.markdown:
        _require_written(chapter)
        editing.set_text(chapter, rendered(chapter, text).html)
    if not chapter.is_imported or text != chapter.markdown:
        _require_text(chapter.html, publish_at)
    if is_revised:
        if chapter.source:
            chapter.source_title = chapter.source_title or chapter.title
        chapter.title, chapter.markdown = title, text
        editing.save_revision(chapter)
    return editing.schedule(chapter, publish_at)


@atomic_write
def add_picture(chapter: Chapter, filename: str, picture: Resized) -> Illustration:
    """Named after its file, with a number if another picture has that name."""
    chapter = editing.locked_chapter(chapter)
    _require_written(chapter)
    stem = slugify(PurePath(filename).stem)[:60] or "picture"
    content = picture.by_width[picture.size[0]]
    for held in chapter.illustrations.filter(name__startswith=stem):
        with suppress(FileNotFoundError), held.file.open("rb") as file:
            if file.read() == content:
                return held
    taken = set(chapter.illustrations.values_list("name", flat=True))
    if len(taken) >= MAX_PICTURES:
        raise Invalid(_("A chapter may have at most %d pictures.") % MAX_PICTURES)
    names = chain([f"{stem}.webp"], (f"{stem}-{n}.webp" for n in count(2)))
    name = next(name for name in names if name not in taken)
    path = f"illustrations/{chapter.edition_id}/{secrets.token_hex(8)}.webp"
    stored = private_files().save(path, ContentFile(content))
    added = chapter.illustrations.create(name=name, file=stored, content_type="image/webp")
    before = chapter.html
    editing.set_text(chapter, rendered(chapter, chapter.markdown).html)
    if chapter.html != before:  # The text was waiting for it.
        editing.save_revision(chapter)
    return added


@atomic_write
def remove_picture(chapter: Chapter, name: str) -> None:
    chapter = editing.locked_chapter(chapter)
    _require_written(chapter)
    if f'src="{manuscript.PICTURES}{name}"' in chapter.html:
        raise Conflict(_("The saved text shows %s. Take it out and save first.") % name)
    unwanted = chapter.illustrations.filter(name=name)
    files.discard(unwanted)
    unwanted.delete()


def _require_written(chapter: Chapter) -> None:
    if chapter.is_imported:
        raise Conflict(_("This chapter's text comes from an EPUB. Import a corrected file."))


def _require_text(html: str, publish_at: datetime | None) -> None:
    if publish_at and not html.strip():
        raise Invalid(_("A chapter without any text can only be a draft."))
