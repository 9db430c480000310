"""A book as its reader has it, and which files of it a buyer may take."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from django.db.models import Count, Q
from django.http import Http404
from django.utils import timezone

from accounts.models import Member
from shop.catalogue.models import Book
from shop.orders.access import open_ebooks


@dataclass(frozen=True)
class Copy:
    book: Book
    published: int = 0
    # Chapters that are not out, and that the uploaded file holds or may hold.
    withheld: int = 0
    # Chapters that are out, and were written after it.
    added: int = 0
    matches_file: bool = False
    is_imported: bool = False

    @property
    def gives_file(self) -> bool:
        """The uploaded file is the download: it holds what is published, and nothing else."""
        is_current = (self.matches_file and not self.added) or not self.published
        return bool(self.book.ebook_file) and is_current and not self.withheld

    @property
    def kind(self) -> str:
        """Of the download: EPUB or PDF, or nothing while there is none."""
        return self.book.ebook_kind if self.gives_file else "EPUB" if self.published else ""

    @property
    def original_kind(self) -> str:
        """Of a second download: the uploaded file, unless its chapters have been revised since."""
        is_outdated = self.is_imported and self.book.ebook_kind == "EPUB" and not self.matches_file
        return "" if self.gives_file or self.withheld or is_outdated else self.book.ebook_kind


def copies_of(ids: Collection[int]) -> dict[int, Copy]:
    """One query, so that a file and its chapters are seen as of one moment."""
    is_out = Q(edition__chapters__publish_at__lte=timezone.now())
    in_file = Q(edition__chapters__in_file=True)
    books: Iterable[Any] = (
        Book.objects.filter(pk__in=ids)
        .select_related("edition")
        .defer("description")
        .annotate(
            written=Count("edition__chapters"),
            published=Count("edition__chapters", filter=is_out),
            in_file=Count("edition__chapters", filter=in_file),
            out_in_file=Count("edition__chapters", filter=is_out & in_file),
            imported=Count("edition__chapters", filter=Q(edition__chapters__source__gt="")),
        )
    )
    return {
        book.pk: Copy(
            book,
            published=book.published,
            withheld=book.in_file - book.out_in_file,
            added=book.published - book.out_in_file,
            matches_file=bool(book.written) and book.edition.matches_file,
            is_imported=bool(book.imported),
        )
        for book in books
    }


def copy_if_bought(member: Member, book: Book) -> Copy | None:
    is_bought = book.has_ebook and open_ebooks(member).filter(book=book).exists()
    return copies_of([book.pk]).get(book.pk) if is_bought else None


def bought_copy(member: Member, sku: str) -> Copy:
    """Also of a book that is no longer for sale."""
    ids = list(open_ebooks(member).filter(book__sku=sku).values_list("book", flat=True))
    for copy in copies_of(ids).values():
        return copy
    raise Http404
