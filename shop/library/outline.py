"""What a book's own page says of its chapters."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from django.utils import timezone

from shop.catalogue.models import Book
from shop.publishing.models import Edition

SHOWN_AT_FIRST = 10


class Entry(NamedTuple):
    number: int
    title: str
    words: int
    is_free: bool


@dataclass(frozen=True)
class Outline:
    """Of a chapter that is not out, it holds at most the date."""

    entries: list[Entry]
    next_at: datetime | None
    is_serial: bool
    is_from_file: bool

    @property
    def may_grow(self) -> bool:
        """A whole imported book has no new chapters to subscribe to."""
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
    def folds(self) -> tuple[list[Entry], list[Entry]]:
        """Those shown at first, and the rest. A few are not worth folding away."""
        cut = SHOWN_AT_FIRST if len(self.entries) > SHOWN_AT_FIRST + 4 else len(self.entries)
        return self.entries[:cut], self.entries[cut:]


def outline_of(book: Book) -> Outline | None:
    edition = Edition.objects.filter(book=book).first() if book.has_chapters else None
    if edition is None:
        return None
    now, entries, scheduled = timezone.now(), [], []
    dated = edition.chapters.filter(publish_at__isnull=False)
    columns = "number", "title", "words", "position", "publish_at"
    for number, title, words, position, publish_at in dated.values_list(*columns):
        if publish_at <= now:
            entries.append(Entry(number, title, words, edition.is_free(position)))
        else:
            scheduled.append(publish_at)
    has_only_drafts = not (entries or scheduled)
    if has_only_drafts and book.ebook_file and not edition.chapters.filter(in_file=True).exists():
        return None  # It is still sold as its file.
    return Outline(entries, min(scheduled, default=None), edition.is_serial, edition.matches_file)
