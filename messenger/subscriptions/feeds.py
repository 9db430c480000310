"""Atom feeds of a book's chapters, and of an author's. They are the same for every reader."""

import re
import uuid
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from django.contrib.syndication.views import Feed
from django.db.models import Max
from django.db.models.functions import Left
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils.feedgenerator import Atom1Feed
from django.utils.formats import number_format
from django.utils.html import escape
from django.utils.text import Truncator
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.cache import cache_control
from django.views.decorators.http import conditional_page, require_safe
from selectolax.lexbor import LexborHTMLParser

from core.text import tidy
from core.words import take_text
from messenger.subscriptions.models import Subject
from shop.catalogue.models import Author, Book
from shop.catalogue.queries import book_or_404, with_listed_books
from shop.chapters.models import Chapter, ChapterQuerySet
from shop.storefront.models import Storefront
from shop.storefront.queries import site_url

MAX_ENTRIES = 50
SUBTITLE_LENGTH = 300
OPENING_LENGTH = 300
# How much of a chapter's HTML is fetched to make its opening.
OPENING_HTML_LENGTH = 8000
# Headings, ruby and footnotes, which would be noise in a line of plain text.
NOT_IN_OPENING = 'h1,h2,h3,h4,h5,h6,rt,rp,[role="doc-noteref"],[role="doc-footnote"]'
NOT_IN_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")


def feed_path(subject: Subject) -> str:
    if isinstance(subject, Book):
        return reverse("messenger:book_feed", args=[subject.sku])
    return reverse("messenger:author_feed", args=[subject.pk])


@require_safe
@conditional_page
@cache_control(public=True, max_age=60)
def book_feed(request: HttpRequest, sku: str) -> HttpResponse:
    book = book_or_404(Book.objects.listed().filter(manuscript__isnull=False), sku)
    entries = _latest_entries(Chapter.objects.filter(manuscript=book.pk))
    feed = ChapterFeed(
        request, book, _book_id(book), book.byline, entries, book.saved_at, book.description_text
    )
    return feed(request)


@require_safe
@conditional_page
@cache_control(public=True, max_age=60)
def author_feed(request: HttpRequest, pk: int) -> HttpResponse:
    author = get_object_or_404(with_listed_books(Author), pk=pk)
    chapters = Chapter.objects.filter(manuscript__book__in=author.books.listed().values("pk"))
    entries = [
        replace(entry, title=f"{_xml_text(entry.book.title)}: {entry.title}")
        for entry in _latest_entries(chapters)
    ]
    saved_at = author.books.aggregate(at=Max("saved_at"))["at"]
    feed_id = _stable_id(site_url(request, feed_path(author)))
    return ChapterFeed(request, author, feed_id, author.name, entries, saved_at)(request)


@dataclass(frozen=True)
class Entry:
    id: str
    book: Book
    title: str
    path: str
    summary: str
    published: datetime
    updated: datetime


class ChapterAtom(Atom1Feed):
    def latest_post_date(self) -> datetime:
        """Django's date would go back when an entry is withdrawn, and is now if none is left."""
        dates: list[datetime] = [item["updateddate"] for item in self.items]
        return max([self.feed["saved_at"], *dates])

    def root_attributes(self) -> dict[str, str]:
        """Leaves out Django's `xml:lang`, which is the site's language and not the book's."""
        return {"xmlns": self.ns}


class ChapterFeed(Feed[Entry, None]):
    """One response's feed. Django reads the attributes, and calls the `item_*` methods."""

    feed_type = ChapterAtom

    def __init__(
        self,
        request: HttpRequest,
        subject: Subject,
        feed_id: str,
        author: str,
        entries: list[Entry],
        saved_at: datetime,
        subtitle: str = "",
    ) -> None:
        self.request = request
        self.feed_guid = feed_id
        self.feed_url = site_url(request, feed_path(subject))
        self.link = site_url(request, subject.get_absolute_url())
        self.title = _xml_text(str(subject))
        self.subtitle = Truncator(_xml_text(subtitle)).chars(SUBTITLE_LENGTH) or None
        self.author_name = _xml_text(author) or _xml_text(Storefront.load().name)
        self.items = entries
        # When a book was last saved. Withdrawing a chapter saves its book too.
        self.saved_at = saved_at

    def feed_extra_kwargs(self, obj: None) -> dict[Any, Any]:
        return {"saved_at": self.saved_at}

    def item_guid(self, entry: Entry) -> str:
        return entry.id

    def item_link(self, entry: Entry) -> str:
        return site_url(self.request, entry.path)

    def item_title(self, entry: Entry) -> str:
        return entry.title

    def item_description(self, entry: Entry) -> str:
        return escape(entry.summary)  # Django marks a summary as HTML, and a title as text.

    def item_pubdate(self, entry: Entry) -> datetime:
        return entry.published

    def item_updateddate(self, entry: Entry) -> datetime:
        return entry.updated


def _latest_entries(chapters: ChapterQuerySet) -> list[Entry]:
    """The published chapters, newest first. A paid chapter's text is never fetched."""
    newest = chapters.published().without_text().order_by("-publish_at", "-position", "-pk")
    shown = list(newest.prefetch_related("manuscript__book")[:MAX_ENTRIES])
    free = Chapter.objects.filter(pk__in=[chapter.pk for chapter in shown if chapter.is_free])
    free_html = dict(free.order_by().values_list("pk", Left("html", OPENING_HTML_LENGTH)))
    return [_entry(chapter, free_html.get(chapter.pk, "")) for chapter in shown]


def _entry(chapter: Chapter, html: str) -> Entry:
    assert chapter.publish_at is not None
    book = chapter.manuscript.book
    return Entry(
        id=_stable_id(_book_id(book), chapter.pk),
        book=book,
        title=_xml_text(chapter.title),
        path=chapter.get_absolute_url(),
        summary=_opening(html) or _length_note(chapter),
        published=chapter.publish_at,
        updated=max(chapter.publish_at, chapter.changed_at),
    )


def _opening(html: str) -> str:
    document = LexborHTMLParser(html)
    for element in reversed(document.css(NOT_IN_OPENING)):  # Inner elements first.
        element.decompose()
    return Truncator(_xml_text(take_text(document))).chars(OPENING_LENGTH)


def _length_note(chapter: Chapter) -> str:
    count = {"count": number_format(chapter.words, force_grouping=True)}
    length = ngettext("%(count)s word.", "%(count)s words.", chapter.words) % count
    return length if chapter.is_free else f"{length} {_('For buyers of the e-book.')}"


def _xml_text(text: str) -> str:
    return tidy(NOT_IN_XML.sub("", text))


def _book_id(book: Book) -> str:
    """Uses no URL or title, so that moving the shop does not show readers a chapter twice.

    The timestamp sets it apart from the book with the same id in another shop.
    """
    return _stable_id(book.pk, book.added_at.timestamp())


def _stable_id(*parts: object) -> str:
    return uuid.uuid5(uuid.NAMESPACE_OID, " ".join(map(str, parts))).urn
