"""What a feed says of a chapter."""

import re
import uuid
from dataclasses import dataclass
from datetime import datetime

from django.db.models.functions import Left
from django.utils.formats import number_format
from django.utils.text import Truncator
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from selectolax.lexbor import LexborHTMLParser

from core.text import tidy
from core.words import take_text
from shop.catalogue.models import Book
from shop.chapters.models import Chapter, ChapterQuerySet

MAX_ENTRIES = 50
OPENING_LENGTH = 300
OPENING_MARKUP = 8000
# What would read as noise in a line of plain text. The entry has the title already.
NOT_THE_STORY = 'h1,h2,h3,h4,h5,h6,rt,rp,[role="doc-noteref"],[role="doc-footnote"]'
NOT_IN_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Entry:
    id: str
    book: Book
    title: str
    path: str
    summary: str
    published: datetime
    updated: datetime


def plain(text: str) -> str:
    """Without the characters that XML cannot hold."""
    return tidy(NOT_IN_XML.sub("", text))


def lasting_id(*facts: object) -> str:
    """Made of no address or title, so that moving the shop shows nobody a chapter twice."""
    return uuid.uuid5(uuid.NAMESPACE_OID, " ".join(map(str, facts))).urn


def book_id(book: Book) -> str:
    # The moment tells it from the book with the same id in another shop.
    return lasting_id(book.pk, book.added_at.timestamp())


def latest(chapters: ChapterQuerySet) -> list[Entry]:
    """The published ones, newest first. A paid chapter's text is not even fetched."""
    newest = chapters.published().without_text().order_by("-publish_at", "-position", "-pk")
    shown = list(newest.prefetch_related("edition__book")[:MAX_ENTRIES])
    free = Chapter.objects.filter(pk__in=[chapter.pk for chapter in shown if chapter.is_free])
    beginnings = dict(free.order_by().values_list("pk", Left("html", OPENING_MARKUP)))
    return [_entry(chapter, beginnings.get(chapter.pk, "")) for chapter in shown]


def _entry(chapter: Chapter, beginning: str) -> Entry:
    assert chapter.publish_at is not None
    book = chapter.edition.book
    return Entry(
        id=lasting_id(book_id(book), chapter.pk),
        book=book,
        title=plain(chapter.title),
        path=chapter.get_absolute_url(),
        summary=_opening(beginning) or _description(chapter),
        published=chapter.publish_at,
        updated=max(chapter.publish_at, chapter.changed_at),
    )


def _opening(html: str) -> str:
    document = LexborHTMLParser(html)
    for element in reversed(document.css(NOT_THE_STORY)):  # Inner ones first.
        element.decompose()
    return Truncator(plain(take_text(document))).chars(OPENING_LENGTH)


def _description(chapter: Chapter) -> str:
    count = {"count": number_format(chapter.words, force_grouping=True)}
    length = ngettext("%(count)s word.", "%(count)s words.", chapter.words) % count
    return length if chapter.is_free else f"{length} {_('For buyers of the e-book.')}"
