"""Saves a member's place, and serves a buyer's download."""

import logging
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import IO, Any

from django.http import FileResponse
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Member
from core.db import atomic_write
from core.errors import Conflict, Forbidden, Invalid
from core.files import written_by
from core.redis.rate_limit import Rate, count_call
from core.text import tidy
from shop.catalogue.models import Book
from shop.catalogue.queries import books_by_sku
from shop.chapters.models import Chapter
from shop.chapters.paragraphs import paragraph_texts
from shop.epub.builder import build_epub
from shop.reader import passages
from shop.reader.anchors import anchor_at, checked_paragraph
from shop.reader.models import END, Place, Reach
from shop.reader.queries import Access, bought_copy_or_404
from shop.reader.signals import book_finished

logger = logging.getLogger(__name__)

FIRST_YEAR = 1970
BUILD_RATE = Rate.parse("120/hour")  # How often one member may have an EPUB built.
CONTENT_TYPES = {"EPUB": "application/epub+zip", "PDF": "application/pdf"}


@dataclass(frozen=True)
class PlaceUpdate:
    """Where a browser or an API client says that its reader is."""

    paragraph: int = 1
    ended: bool = False
    # When the reader was there, so that a request that arrives late loses to a newer one.
    read_at: datetime | None = None
    # The paragraph's first words, in case the chapter was corrected after the page was loaded.
    text: str = ""
    # The browser tab, and when it last saw the place. It may not overwrite a later save by another.
    tab: str = ""
    known_at: datetime | None = None

    def is_older_than(self, place: Place) -> bool:
        is_late = self.read_at is not None and self.read_at < place.read_at
        is_unaware = self.known_at is not None and self.known_at < place.read_at
        return is_late or (is_unaware and self.tab != place.tab)


def save_place(access: Access, chapter: Chapter, update: PlaceUpdate) -> None:
    member = access.member
    if member is None or not access.may_mark(chapter):
        raise Forbidden(_("A place is saved only in a published chapter that you may read."))
    if update.read_at and update.read_at.year < FIRST_YEAR:
        raise Invalid(_("The time of reading cannot be before %d.") % FIRST_YEAR)
    texts = paragraph_texts(chapter.html)
    paragraph = _reported_paragraph(update, texts)
    now = timezone.now()
    values = _start_of(chapter) | {
        "paragraph": paragraph,
        "share": 1 if update.ended else _share_before(paragraph, texts),
        "read_at": min(update.read_at or now, now),
        "tab": update.tab,
        "passage": passages.around(texts, paragraph),
    }
    if update.ended and access.ends_story(chapter):
        values["finished_at"] = now
    reached = anchor_at(chapter, END if update.ended else paragraph, texts)
    _store(access, member, update, values, reached)


@atomic_write
def set_reach(access: Access, chapter: Chapter | None) -> None:
    """For someone who reads on paper, and has come to this chapter's end. It may go back."""
    own = {"member": access.member, "book_id": access.manuscript.pk}
    if chapter is None:
        Reach.objects.filter(**own).delete()
    elif not chapter.is_published:
        raise Forbidden(_("This chapter is not published."))
    else:
        Reach.objects.update_or_create(**own, defaults=anchor_at(chapter, END))


def extend_reach(access: Access, reached: dict[str, Any]) -> None:
    """Call it in a transaction. `reached` is from `anchor_at`."""
    chapter, reach = reached["chapter"], access.reach()
    if chapter.is_matter:  # A look at the notes says nothing of the story before them.
        between = reach.chapters_finished + 1 if reach else 1, chapter.position
        if access.listed_chapters().filter(is_matter=False, position__range=between).exists():
            return
    if reach is None or reach.point < (chapter.position, reached["paragraph"]):
        Reach.objects.update_or_create(
            member=access.member, book_id=reached["book_id"], defaults=reached
        )


def start_chapter(access: Access, chapter: Chapter, place: Place | None) -> None:
    """Moves the place to a chapter that was opened, which needs no JavaScript.

    `place` is what the caller read. If another request has moved it since, that move wins.
    """
    if access.member is None or not access.may_mark(chapter):
        return
    values = _start_of(chapter)
    if place:
        Place.objects.filter(pk=place.pk, read_at=place.read_at).update(**values)
    else:
        first = Place(member=access.member, book_id=chapter.manuscript_id, **values)
        Place.objects.bulk_create([first], ignore_conflicts=True)


@atomic_write
def forget_place(member: Member, sku: str) -> None:
    books = books_by_sku(Book.objects.all(), [sku]).values()
    member.places.filter(book__in=books).delete()
    member.reaches.filter(book__in=books).delete()


def _start_of(chapter: Chapter) -> dict[str, Any]:
    return {
        "chapter": chapter,
        "paragraph": 1,
        "share": 0,
        "read_at": timezone.now(),
        "tab": "",
        "position": chapter.position,
        "chapter_changed_at": chapter.changed_at,
        "passage": [],
    }


@atomic_write
def _store(
    access: Access,
    member: Member,
    update: PlaceUpdate,
    values: dict[str, object],
    reached: dict[str, Any],
) -> None:
    owner = {"member": member, "book_id": access.manuscript.pk}
    place = Place.objects.select_for_update().filter(**owner).first()
    if place is None:
        place = Place.objects.create(**owner, **values)
    elif update.is_older_than(place):
        raise Conflict(_("Your place in this book has moved since then."))
    else:
        Place.objects.filter(pk=place.pk).update(**values)
    extend_reach(access, reached)
    if "finished_at" in values:
        book_finished.send(place)


def _reported_paragraph(update: PlaceUpdate, texts: list[str]) -> int:
    if text := tidy(update.text)[: passages.PASSAGE_LENGTH]:
        if passages.around(texts, update.paragraph)[1] == text:
            return update.paragraph
        return passages.find([None, text, None], texts, update.paragraph).paragraph
    return checked_paragraph(update.paragraph, texts)


def _share_before(paragraph: int, texts: list[str]) -> float:
    lengths = [len(text) + 1 for text in texts]  # A picture has no text, and still counts.
    return sum(lengths[: paragraph - 1]) / (sum(lengths) or 1)


def download_ebook(member: Member, sku: str, *, original: bool = False) -> FileResponse:
    """`original` asks for the uploaded file where the main download is a built EPUB."""
    copy = bought_copy_or_404(member, sku)
    book = copy.book
    if original and not (copy.gives_file or copy.original_kind):
        raise Conflict(_("“%(title)s” has no such file to download now.") % {"title": book})
    if original or copy.gives_file:
        try:
            return _attachment(book.ebook_file.open("rb"), book, book.ebook_kind)
        except FileNotFoundError:
            logger.error("The e-book of %r is missing: %s", sku, book.ebook_file.name)
    if original or not book.has_chapters:
        raise Conflict(_("The e-book's file is missing. Please write to the shop."))
    count_call(f"epub:{member.pk}", BUILD_RATE)
    return _attachment(written_by(partial(build_epub, book.manuscript)), book, "EPUB")


def _attachment(file: IO[bytes], book: Book, kind: str) -> FileResponse:
    name = tidy(book.cover_title)[:80].replace("/", "-").replace("\\", "-")
    response = FileResponse(
        file,
        as_attachment=True,
        filename=f"{name}.{kind.lower()}",
        content_type=CONTENT_TYPES.get(kind),
    )
    response["Cache-Control"] = "private, no-store"
    response.block_size = 256 * 1024
    return response
