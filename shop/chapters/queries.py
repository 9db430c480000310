"""What a book's page says about its chapters, and which files its buyers may download."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Count, Q
from django.utils import timezone

from shop.catalogue.models import Book
from shop.chapters.markdown import Rendered, render_markdown
from shop.chapters.models import Chapter, Manuscript
from shop.orders.queries import ordered_ebooks

SHOWN_AT_FIRST = 10


class OutlineEntry(NamedTuple):
    number: int
    title: str
    words: int
    is_free: bool


@dataclass(frozen=True)
class Outline:
    """The published chapters. Of the others it holds only the next one's date."""

    entries: list[OutlineEntry]
    next_at: datetime | None
    is_serial: bool
    is_from_file: bool

    @property
    def may_grow(self) -> bool:
        """Whether there is anything to subscribe to. A book imported whole gets no new chapters."""
        return self.is_serial or not self.is_from_file or not self.entries or bool(self.next_at)

    @property
    def words(self) -> int:
        return sum(entry.words for entry in self.entries)

    @property
    def free(self) -> int:
        return sum(entry.is_free for entry in self.entries)

    @property
    def is_all_free(self) -> bool:
        return self.free == len(self.entries)

    @property
    def folds(self) -> tuple[list[OutlineEntry], list[OutlineEntry]]:
        """The entries shown at first, and the rest. A few are not worth collapsing."""
        cut = SHOWN_AT_FIRST if len(self.entries) > SHOWN_AT_FIRST + 4 else len(self.entries)
        return self.entries[:cut], self.entries[cut:]


def outline_of(book: Book) -> Outline | None:
    manuscript = Manuscript.objects.filter(book=book).first() if book.has_chapters else None
    if manuscript is None:
        return None
    now, entries, scheduled = timezone.now(), [], []
    dated = manuscript.chapters.filter(publish_at__isnull=False)
    columns = "number", "title", "words", "position", "publish_at"
    for number, title, words, position, publish_at in dated.values_list(*columns):
        if publish_at <= now:
            entries.append(OutlineEntry(number, title, words, manuscript.is_free(position)))
        else:
            scheduled.append(publish_at)
    has_only_drafts = not (entries or scheduled)
    if (
        has_only_drafts
        and book.ebook_file
        and not manuscript.chapters.filter(in_file=True).exists()
    ):
        return None  # It is still sold as its file.
    return Outline(
        entries, min(scheduled, default=None), manuscript.is_serial, manuscript.matches_file
    )


@dataclass(frozen=True)
class Copy:
    """What a buyer of the e-book gets: the uploaded file, an EPUB built from chapters, or both."""

    book: Book
    published: int = 0  # The number of published chapters.
    # The number of unpublished chapters that the uploaded file may hold.
    withheld: int = 0
    # The number of published chapters that were written after the file was uploaded.
    added: int = 0
    matches_file: bool = False
    is_imported: bool = False

    @property
    def gives_file(self) -> bool:
        """Whether the uploaded file is the download. It must hold exactly what is published."""
        is_current = (self.matches_file and not self.added) or not self.published
        return bool(self.book.ebook_file) and is_current and not self.withheld

    @property
    def kind(self) -> str:
        """The type of the main download: "EPUB", "PDF", or "" while there is none."""
        return self.book.ebook_kind if self.gives_file else "EPUB" if self.published else ""

    @property
    def original_kind(self) -> str:
        """The type of the uploaded file, if it is offered beside a built EPUB, or else ""."""
        is_outdated = self.is_imported and self.book.ebook_kind == "EPUB" and not self.matches_file
        return "" if self.gives_file or self.withheld or is_outdated else self.book.ebook_kind


def copies_of(ids: Collection[int]) -> dict[int, Copy]:
    """Returns a copy by book id. One query sees a file and its chapters at the same moment."""
    is_published = Q(manuscript__chapters__publish_at__lte=timezone.now())
    in_file = Q(manuscript__chapters__in_file=True)
    books: Iterable[Any] = (
        Book.objects.filter(pk__in=ids)
        .select_related("manuscript")
        .defer("description")
        .annotate(
            written=Count("manuscript__chapters"),
            published=Count("manuscript__chapters", filter=is_published),
            in_file=Count("manuscript__chapters", filter=in_file),
            published_in_file=Count("manuscript__chapters", filter=is_published & in_file),
            imported=Count("manuscript__chapters", filter=Q(manuscript__chapters__source__gt="")),
        )
    )
    return {
        book.pk: Copy(
            book,
            published=book.published,
            withheld=book.in_file - book.published_in_file,
            added=book.published - book.published_in_file,
            matches_file=bool(book.written) and book.manuscript.matches_file,
            is_imported=bool(book.imported),
        )
        for book in books
    }


def buyers_need_file(book: Book) -> bool:
    """Whether the e-book has buyers, and no published chapters to build their download from."""
    is_sold = ordered_ebooks().filter(book=book.pk).exists()
    return is_sold and not Chapter.objects.published().filter(manuscript=book.pk).exists()


def render_chapter(chapter: Chapter, markdown: str) -> Rendered:
    """Renders the text with the chapter's own pictures, without saving it."""
    names = chapter.illustrations.values_list("name", flat=True) if chapter.pk else ()
    return render_markdown(markdown, set(names))
