"""Every write to a book's chapters. Each locks the book first."""

from datetime import datetime

from django.db.models import Max
from django.utils import timezone

from core.transactions import atomic_write
from core.words import count_html_words
from shop.catalogue.editing import Edit, save_books
from shop.catalogue.models import Book
from shop.publishing import paragraphs
from shop.publishing.models import Chapter, Edition


def locked_edition(book: Book) -> Edition:
    """Made if the book has none. For a caller inside a transaction."""
    list(Book.objects.filter(pk=book.pk).select_for_update().values_list("pk"))
    return Edition.objects.get_or_create(book=book)[0]


def set_text(chapter: Chapter, clean_html: str) -> None:
    """Fills in all that follows from the text, and saves nothing."""
    html, chapter.paragraphs = paragraphs.numbered(clean_html)
    if html != chapter.html:
        chapter.html, chapter.words = html, count_html_words(html)
        chapter.changed_at = timezone.now()


def chapters_changed(edition: Edition, *, matches_file: bool = False) -> None:
    """The last step of every write."""
    edition.matches_file = matches_file
    edition.save(update_fields=["matches_file"])
    save_books([Edit(edition.book.sku, {"has_chapters": edition.chapters.exists()})])


@atomic_write
def add_chapter(
    book: Book, *, title: str, clean_html: str, markdown: str = "", publish_at: datetime | None
) -> Chapter:
    """At the end of the book."""
    edition = locked_edition(book)
    last = edition.chapters.aggregate(
        number=Max("number", default=0), position=Max("position", default=0)
    )
    chapter = Chapter(
        edition=edition,
        number=last["number"] + 1,
        position=last["position"] + 1,
        title=title,
        markdown=markdown,
        publish_at=publish_at,
    )
    set_text(chapter, clean_html)
    chapter.save()
    chapters_changed(edition)
    return chapter


@atomic_write
def set_options(
    book: Book, *, free_chapters: int | None, is_serial: bool, is_right_to_left: bool = False
) -> Edition:
    edition = locked_edition(book)
    edition.free_chapters, edition.is_serial = free_chapters, is_serial
    edition.is_right_to_left = is_right_to_left
    edition.save()
    chapters_changed(edition, matches_file=edition.matches_file)
    return edition
