"""Atom feeds of a book's chapters, and of an author's. They are the same for everyone."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from django.contrib.syndication.views import Feed
from django.db.models import Max
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils.feedgenerator import Atom1Feed
from django.utils.html import escape
from django.utils.text import Truncator
from django.views.decorators.cache import cache_control
from django.views.decorators.http import conditional_page, require_safe

from messenger.serials import entries
from messenger.serials.entries import Entry, plain
from messenger.serials.models import Subject
from shop.catalogue.models import Author, Book
from shop.catalogue.queries import with_listed_books
from shop.chapters.models import Chapter
from shop.storefront.links import site_address
from shop.storefront.models import Storefront

SUBTITLE_LENGTH = 300

briefly_cached = cache_control(public=True, max_age=60)


@dataclass(frozen=True)
class Channel:
    id: str
    subject: Subject
    writer: str
    entries: list[Entry]
    # When a book was last saved, which withdrawing a chapter does too.
    saved_at: datetime
    subtitle: str = ""


class DatedAtom(Atom1Feed):
    def latest_post_date(self) -> datetime:
        """Django's would go back when an entry is withdrawn, and is the present if none is left."""
        dates: list[datetime] = [item["updateddate"] for item in self.items]
        return max([self.feed["saved_at"], *dates])

    def root_attributes(self) -> dict[str, str]:
        """Without Django's `xml:lang`, which is the site's language and not the book's."""
        return {"xmlns": self.ns}


class ChapterFeed(Feed[Entry, Channel]):
    feed_type = DatedAtom

    def __init__(self, request: HttpRequest) -> None:
        self.request = request

    def get_object(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Channel:
        channel: Channel = kwargs["channel"]
        return channel

    def feed_extra_kwargs(self, channel: Channel) -> dict[Any, Any]:
        return {"saved_at": channel.saved_at}

    def feed_guid(self, channel: Channel) -> str:
        return channel.id

    def feed_url(self, channel: Channel) -> str:
        return site_address(self.request, feed_path(channel.subject))

    def link(self, channel: Channel) -> str:
        return site_address(self.request, channel.subject.get_absolute_url())

    def title(self, channel: Channel) -> str:
        return plain(str(channel.subject))

    def subtitle(self, channel: Channel) -> str | None:
        return Truncator(plain(channel.subtitle)).chars(SUBTITLE_LENGTH) or None

    def author_name(self, channel: Channel) -> str:
        return plain(channel.writer) or plain(Storefront.load().name)

    def items(self, channel: Channel) -> list[Entry]:
        return channel.entries

    def item_guid(self, entry: Entry) -> str:
        return entry.id

    def item_link(self, entry: Entry) -> str:
        return site_address(self.request, entry.path)

    def item_title(self, entry: Entry) -> str:
        return entry.title

    def item_description(self, entry: Entry) -> str:
        return escape(entry.summary)  # Django marks a summary as HTML, and a title as text.

    def item_pubdate(self, entry: Entry) -> datetime:
        return entry.published

    def item_updateddate(self, entry: Entry) -> datetime:
        return entry.updated


def feed_path(subject: Subject) -> str:
    if isinstance(subject, Book):
        return reverse("messenger:book_feed", args=[subject.sku])
    return reverse("messenger:author_feed", args=[subject.pk])


@require_safe
@conditional_page
@briefly_cached
def book_feed(request: HttpRequest, sku: str) -> HttpResponse:
    book = get_object_or_404(Book.objects.listed(), sku=sku, edition__isnull=False)
    latest = entries.latest(Chapter.objects.filter(edition=book.pk))
    channel = Channel(
        entries.book_id(book), book, book.byline, latest, book.saved_at, book.description
    )
    return ChapterFeed(request)(request, channel=channel)


@require_safe
@conditional_page
@briefly_cached
def author_feed(request: HttpRequest, pk: int) -> HttpResponse:
    author = get_object_or_404(with_listed_books(Author), pk=pk)
    latest = [
        replace(entry, title=f"{plain(entry.book.title)}: {entry.title}")
        for entry in entries.latest(
            Chapter.objects.filter(edition__book__in=author.books.listed().values("pk"))
        )
    ]
    saved_at = author.books.aggregate(at=Max("saved_at"))["at"]
    feed_id = entries.lasting_id(site_address(request, feed_path(author)))
    channel = Channel(feed_id, author, author.name, latest, saved_at)
    return ChapterFeed(request)(request, channel=channel)
