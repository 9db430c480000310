"""Who may read which chapter, where a member is in a book, and what is in their library."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from math import ceil
from typing import NamedTuple

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce
from django.http import Http404
from django.shortcuts import get_object_or_404
from django.utils import timezone

from accounts.models import Member
from core import db
from core.db import sum_of
from shop.catalogue.models import Book
from shop.catalogue.queries import book_or_404
from shop.chapters.models import Chapter, ChapterQuerySet, Manuscript
from shop.chapters.paragraphs import paragraph_texts
from shop.chapters.queries import Copy, copies_of
from shop.orders.models import Order
from shop.orders.queries import ordered_ebooks, owned_ebooks
from shop.reader import passages
from shop.reader.models import Place, Reach

# The word count also takes a punctuation mark or a Chinese character for a word.
WORDS_PER_MINUTE = 280
CHARACTERS_PER_MINUTE = 450

# Raw SQL pays in the reading benchmark: the ORM takes longer to compile this than SQL to run it.
NAVIGATION_SQL = """
SELECT c.id, c.number, c.position, c.title, sides.words_before, sides.words_after
FROM (
    SELECT MAX(CASE WHEN position < %s THEN position END) AS earlier,
           MIN(CASE WHEN position > %s THEN position END) AS later,
           SUM(CASE WHEN position < %s THEN words ELSE 0 END) AS words_before,
           SUM(CASE WHEN position > %s THEN words ELSE 0 END) AS words_after
    FROM shop_chapter WHERE manuscript_id = %s AND publish_at <= %s
) AS sides
JOIN shop_chapter AS c ON c.position IN (sides.earlier, sides.later)
WHERE c.manuscript_id = %s AND c.publish_at <= %s
"""


# Access


@dataclass(frozen=True)
class Access:
    """One person's access to one book. Every route that shows a chapter or picture asks it."""

    manuscript: Manuscript
    member: Member | None

    @cached_property
    def has_bought(self) -> bool:
        member = self.member
        return member is not None and owned_ebooks(member).filter(book=self.manuscript.pk).exists()

    @cached_property
    def is_editor(self) -> bool:
        return self.member is not None and self.member.may_as_staff("shop.change_chapter")

    def listed_chapters(self) -> ChapterQuerySet:
        """The chapters whose titles this person sees in the contents."""
        return self.manuscript.chapters.all().published()

    def readable_chapters(self) -> ChapterQuerySet:
        """The published ones that `may_read` allows."""
        listed = self.listed_chapters()
        return listed if self.has_bought or self.is_editor else listed.free()

    def may_know_of(self, chapter: Chapter) -> bool:
        return chapter.is_published or self.is_editor

    def is_unlocked(self, position: int) -> bool:
        return self.manuscript.is_free(position) or self.has_bought

    def is_open(self, chapter: Chapter) -> bool:
        """Whether this person may read it as a customer, without an editor's rights."""
        return chapter.is_published and self.is_unlocked(chapter.position)

    def may_read(self, chapter: Chapter) -> bool:
        return self.is_open(chapter) or self.is_editor

    def may_mark(self, chapter: Chapter) -> bool:
        """With a place or a highlight."""
        return chapter.is_published and self.may_read(chapter)

    def chapter(self, number: int, *, with_text: bool = True) -> Chapter:
        """Raises 404 unless this person may know of it. Check `may_read` before showing text."""
        chapters = self.manuscript.chapters.all()
        chapter = get_object_or_404(
            chapters if with_text else chapters.without_text(), number=number
        )
        if not self.may_know_of(chapter):
            raise Http404
        return chapter

    def story_after(self, chapter: Chapter) -> ChapterQuerySet:
        """With those that are scheduled."""
        later = self.manuscript.chapters.all().filter(position__gt=chapter.position)
        return later.filter(is_matter=False, publish_at__isnull=False)

    def ends_story(self, chapter: Chapter) -> bool:
        if self.manuscript.is_serial or self.story_after(chapter).exists():
            return False
        others = self.listed_chapters().exclude(is_matter=True, position__lte=chapter.position)
        return not (chapter.is_matter and others.exists())

    def reach(self) -> Reach | None:
        """The furthest that they have been."""
        if self.member is None:
            return None
        own = Reach.objects.filter(member=self.member, book=self.manuscript.pk).exclude(
            chapter=None
        )
        own = own.select_related("chapter").defer("passage", "chapter__html", "chapter__markdown")
        return next(iter(own), None)

    def place(self) -> Place | None:
        if self.member is None:
            return None
        return next(iter(Place.objects.filter(member=self.member, book=self.manuscript.pk)), None)

    def unpaid_order(self) -> Order | None:
        """For someone who cannot read the e-book yet, their unpaid order or pre-order of it."""
        if self.member is None:
            return None
        lines = ordered_ebooks().filter(order__member=self.member, book=self.manuscript.pk)
        line = lines.select_related("order").first()
        return line.order if line else None


def access_to(sku: str, member: Member | None) -> Access:
    """Raises 404 for an unlisted book, except to its buyers and to editors."""
    books = Book.objects.select_related("manuscript").filter(manuscript__isnull=False)
    manuscript = book_or_404(books, sku).manuscript
    access = Access(manuscript, member)
    if not (manuscript.book.is_listed or access.has_bought or access.is_editor):
        raise Http404
    return access


def books_to_start(member: Member | None, limit: int) -> list[Book]:
    """The most popular books that have a free chapter and that this member has not begun."""
    free = Chapter.objects.published().free().filter(manuscript=OuterRef("pk"))
    books = Book.objects.for_cards().filter(Exists(free), manuscript__isnull=False)
    if member:
        books = books.exclude(places__member=member)
    return list(books.order_by("-popularity", "-pk")[:limit])


# Navigation and reading time


class Neighbour(NamedTuple):
    """The published chapter before or after another."""

    pk: int
    number: int
    position: int
    title: str


class Navigation(NamedTuple):
    previous: Neighbour | None
    next: Neighbour | None
    words_before: int
    words_after: int


def navigation_of(chapter: Chapter) -> Navigation:
    here, published = chapter.position, (chapter.manuscript_id, timezone.now())
    rows = db.fetch(NAVIGATION_SQL, here, here, here, here, *published, *published)
    by_is_later = {row[2] > here: Neighbour(*row[:4]) for row in rows}
    before, after = rows[0][4:] if rows else (0, 0)
    return Navigation(by_is_later.get(False), by_is_later.get(True), int(before), int(after))


def reading_speed(book: Book) -> int:
    """In words per minute."""
    in_characters = book.language_tag.partition("-")[0] in ("zh", "ja", "yue")
    return CHARACTERS_PER_MINUTE if in_characters else WORDS_PER_MINUTE


def minutes_to_read(words: int, speed: int) -> int:
    return max(1, ceil(words / speed))


# Places


class Position(NamedTuple):
    chapter: Chapter
    paragraph: int = 1


def places_by_book(member: Member, book_ids: Iterable[int]) -> dict[int, Place]:
    """The member's places in these books, by book id, in one query."""
    return {place.book_id: place for place in _with_word_counts(member).filter(book__in=book_ids)}


def places_to_continue(member: Member, limit: int) -> list[Place]:
    """The unfinished books, the latest first. A serial returns when it has a new chapter."""
    if not Place.objects.filter(member=member).exists():  # Skip compiling the slow query below.
        return []
    may_open = Q(book__is_listed=True) | Q(book__in=owned_ebooks(member).values("book"))
    more_to_read = Q(words_after__gt=0) | Q(share__lt=1, finished_at=None)
    places = _with_word_counts(member).filter(may_open, more_to_read, book__has_chapters=True)
    return list(places.order_by("-read_at")[:limit])


def _with_word_counts(member: Member) -> QuerySet[Place]:
    def words(side: str, **only: bool) -> Coalesce:
        chapters = Chapter.objects.published().filter(manuscript=OuterRef("book"), **only)
        return sum_of(chapters.filter(**{f"position__{side}": OuterRef("here")}), F("words"))

    places = Place.objects.filter(member=member).select_related("book", "chapter")
    return (
        places.defer("passage", "book__description", "chapter__html", "chapter__markdown")
        .annotate(here=Coalesce("chapter__position", "position"))
        .annotate(words_before=words("lt"), words_after=words("gt", is_matter=False))  # type: ignore[no-redef]
    )


def paragraph_in(chapter: Chapter, place: Place) -> int:
    """The place's paragraph in its own chapter, which may have been corrected since."""
    if place.chapter_changed_at == chapter.changed_at or not place.passage:
        return place.paragraph
    return passages.find(place.passage, paragraph_texts(chapter.html), place.paragraph).paragraph


def locate_place(access: Access, place: Place) -> Position | None:
    """Finds the place in the book as it is now. Returns None if no chapter is published."""
    listed = access.listed_chapters().without_text()
    if chapter := listed.filter(pk=place.chapter_id or 0).first():
        return Position(chapter, paragraph_in(chapter, place))
    # Its chapter is gone. Look for the text in the neighbours, or else start the next chapter.
    nearby = [
        *listed.filter(position__gte=place.position)[:2],
        *listed.filter(position__lt=place.position).reverse()[:1],
    ]
    best, position = 1.0, Position(nearby[0]) if nearby else None
    for chapter in filter(access.may_read, nearby if place.passage else []):
        match = passages.find(place.passage, paragraph_texts(chapter.html), place.paragraph)
        if match.score > best:
            best, position = match.score, Position(chapter, match.paragraph)
    return position


def resume_position(access: Access, place: Place) -> Position | None:
    """Like `locate_place`, but a reader who had caught up with a serial gets its new chapter."""
    position = locate_place(access, place)
    if position and place.share == 1 and position.chapter.pk == place.chapter_id:
        later = access.listed_chapters().filter(position__gt=position.chapter.position)
        next_chapter = later.without_text().first()
        if next_chapter and next_chapter.publish_at and next_chapter.publish_at > place.read_at:
            return Position(next_chapter)
    return position


# The library


class LibraryRow(NamedTuple):
    """Just enough to sort and page the library. `library_items` loads one page of these."""

    active_at: datetime
    book_id: int
    is_bought: bool


class LibraryItem(NamedTuple):
    copy: Copy
    is_bought: bool
    place: Place | None


def library_rows(member: Member) -> list[LibraryRow]:
    """The books bought or begun, the latest first. An unlisted one stays only if it was bought."""
    paid = dict(owned_ebooks(member).values_list("book", "order__paid_at"))
    active: dict[int, datetime] = {pk: at for pk, at in paid.items() if at}
    begun = Place.objects.filter(member=member, book__has_chapters=True)
    for pk, read_at, is_listed in begun.values_list("book", "read_at", "book__is_listed"):
        if is_listed or pk in paid:
            active[pk] = max(read_at, active.get(pk, read_at))
    return sorted((LibraryRow(at, pk, pk in paid) for pk, at in active.items()), reverse=True)


def library_items(member: Member, rows: Sequence[LibraryRow]) -> list[LibraryItem]:
    ids = [row.book_id for row in rows]
    copies, places = copies_of(ids), places_by_book(member, ids)
    return [
        LibraryItem(copies[row.book_id], row.is_bought, places.get(row.book_id))
        for row in rows
        if row.book_id in copies
    ]


def copy_if_bought(member: Member, book: Book) -> Copy | None:
    is_bought = book.has_ebook and owned_ebooks(member).filter(book=book).exists()
    return copies_of([book.pk]).get(book.pk) if is_bought else None


def bought_copy_or_404(member: Member, sku: str) -> Copy:
    """The book need not be for sale any more."""
    book = book_or_404(Book.objects.filter(pk__in=owned_ebooks(member).values("book")), sku)
    for copy in copies_of([book.pk]).values():
        return copy
    raise Http404
