"""A member's highlights, by book and as Markdown, and a shared passage."""

import re
from itertools import groupby

from django.db.models import Count, F, Max, QuerySet
from django.shortcuts import get_object_or_404
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Member
from shop.catalogue.models import Book
from shop.catalogue.queries import book_or_404
from shop.highlights.models import Highlight, SharedPassage

MARKS = re.compile(r"[\\`*_\[\]<>&|~#]|^[-+=]|(?<=\d)[.)](?= )", re.MULTILINE)


def book_for(member: Member, sku: str) -> Book:
    """Highlights stay theirs after a refund, or if the book is unlisted."""
    own = Book.objects.filter(pk__in=member.highlights.values("book"))
    return book_or_404(Book.objects.listed() | own, sku)


def highlights_in(member: Member, book: Book) -> QuerySet[Highlight]:
    own = member.highlights.filter(book=book).select_related("chapter")
    in_order = own.order_by(F("chapter__position").asc(nulls_last=True), "paragraph", "start", "pk")
    return in_order.defer("passage", "chapter__html", "chapter__markdown")


def highlighted_books(member: Member) -> list[tuple[Book, int]]:
    """With the number of highlights in each, the latest first."""
    rows = member.highlights.values_list("book").annotate(count=Count("pk"), latest=Max("pk"))
    books = Book.objects.defer("description").in_bulk([pk for pk, *_rest in rows])
    return [(books[pk], count) for pk, count, _latest in sorted(rows, key=lambda row: -row[2])]


def chapter_title(highlight: Highlight) -> str:
    chapter = highlight.chapter
    return chapter.title if chapter and chapter.is_published else _("No longer in the book")


def as_markdown(member: Member, book: Book) -> str:
    blocks = [f"# {_escaped(book.title)}", _escaped(book.byline)]
    for title, highlights in groupby(highlights_in(member, book), chapter_title):
        blocks.append(f"## {_escaped(title)}")
        for each in highlights:
            blocks.append("\n>\n".join(f"> {line}" for line in _escaped(each.text).splitlines()))
            blocks.append(_escaped(each.note).replace("\n", "  \n"))
    return "\n\n".join(filter(None, blocks)) + "\n"


def _escaped(text: str) -> str:
    return MARKS.sub(r"\\\g<0>", text)


def shared_passage(key: str) -> SharedPassage:
    shown = SharedPassage.objects.filter(
        is_withdrawn=False,
        member__is_active=True,
        book__is_listed=True,
        chapter__publish_at__lte=timezone.now(),
    )
    return get_object_or_404(shown.select_related("book__manuscript"), key=key)
