"""Every write to a book's chapters. Each locks the book first."""

from datetime import datetime

from django.db.models import F, Max
from django.utils import timezone
from django.utils.translation import gettext as _

from core.db import atomic_write
from core.errors import Conflict
from core.words import count_html_words
from shop.catalogue.editing import Edit, save_books
from shop.catalogue.models import Book
from shop.orders.access import ordered_ebooks
from shop.publishing import files, paragraphs
from shop.publishing.models import Chapter, Edition


def locked_edition(book: Book) -> Edition:
    """Made if the book has none. For a caller inside a transaction."""
    list(Book.objects.filter(pk=book.pk).select_for_update().values_list("pk"))
    return Edition.objects.get_or_create(book=book)[0]


def locked_chapter(chapter: Chapter) -> Chapter:
    """As it is now, under its book's lock."""
    edition = locked_edition(chapter.edition.book)
    if found := edition.chapters.filter(pk=chapter.pk).first():
        return found
    raise Conflict(_("This chapter has been deleted."))


def next_number(edition: Edition) -> int:
    highest: int = edition.chapters.aggregate(number=Max("number", default=0))["number"]
    return max(highest, edition.last_number) + 1


def set_text(chapter: Chapter, clean_html: str) -> None:
    """Fills in all that follows from the text, and saves nothing."""
    html, chapter.paragraphs = paragraphs.numbered(clean_html)
    if html != chapter.html:
        chapter.html, chapter.words = html, count_html_words(html)
        chapter.changed_at = timezone.now()


def chapters_changed(edition: Edition, *, outdates_file: bool = False) -> None:
    """The last step of every write."""
    edition.matches_file &= not outdates_file
    edition.last_number = next_number(edition) - 1
    edition.save(update_fields=["matches_file", "last_number"])
    save_books([Edit(edition.book.sku, {"has_chapters": edition.chapters.exists()})])


def save_revision(chapter: Chapter) -> None:
    """Of a locked chapter whose title or text has changed."""
    chapter.changed_at = timezone.now()
    chapter.save()
    chapters_changed(chapter.edition, outdates_file=chapter.in_file)


@atomic_write
def add_chapter(
    book: Book, *, title: str, clean_html: str, markdown: str = "", publish_at: datetime | None
) -> Chapter:
    """At the end of the book."""
    edition = locked_edition(book)
    chapter = Chapter(
        edition=edition,
        number=next_number(edition),
        position=edition.chapters.count() + 1,
        title=title,
        markdown=markdown,
        publish_at=publish_at,
    )
    set_text(chapter, clean_html)
    chapter.save()
    chapters_changed(edition)
    return chapter


@atomic_write
def schedule(chapter: Chapter, publish_at: datetime | None) -> Chapter:
    chapter = locked_chapter(chapter)
    if publish_at != chapter.publish_at:
        chapter.publish_at = publish_at
        chapter.save(update_fields=["publish_at"])
        chapters_changed(chapter.edition)
    return chapter


@atomic_write
def move_chapter(chapter: Chapter, position: int) -> Chapter:
    """A position past either end means that end."""
    chapter = locked_chapter(chapter)
    chapters = chapter.edition.chapters
    old, new = chapter.position, max(1, min(position, chapters.count()))
    if new != old:
        between = chapters.filter(position__range=sorted((old, new))).exclude(pk=chapter.pk)
        between.update(position=F("position") + 1 if new < old else F("position") - 1)
        chapter.position = new
        chapter.save(update_fields=["position"])
        if (free := chapter.edition.free_chapters) and old <= free < new:
            chapter.edition.free_chapters = free - 1  # Or a paid chapter would move up and open.
            chapter.edition.save(update_fields=["free_chapters"])
        chapters_changed(chapter.edition, outdates_file=chapter.in_file)
    return chapter


@atomic_write
def delete_chapter(chapter: Chapter) -> None:
    chapter = locked_chapter(chapter)
    edition, count = chapter.edition, chapter.edition.chapters.count()
    if count == 1 and ordered_ebooks().filter(book=edition.pk, book__ebook_file="").exists():
        raise Conflict(_("This chapter is all that the e-book’s buyers have, so it must stay."))
    if edition.free_chapters and chapter.position <= edition.free_chapters < count:
        edition.free_chapters -= 1  # Or the first paid chapter would move up and open.
    edition.last_number = max(edition.last_number, chapter.number)
    edition.save()
    files.discard(chapter.illustrations.all())
    chapter.delete()
    edition.chapters.filter(position__gt=chapter.position).update(position=F("position") - 1)
    chapters_changed(edition, outdates_file=chapter.in_file)


@atomic_write
def set_options(book: Book, **options: int | bool | None) -> Edition:
    """Any of `free_chapters`, `is_serial` and `is_right_to_left`. The others stay."""
    edition = locked_edition(book)
    for name, value in options.items():
        setattr(edition, name, value)
    edition.save()
    chapters_changed(edition)
    return edition
