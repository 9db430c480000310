"""A book's page."""

from datetime import datetime
from functools import partial
from typing import NamedTuple

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from accounts.auth import signed_in
from accounts.models import Member
from accounts.sessions import public_page
from analytics.counters.middleware import count_book_page
from analytics.ranking.queries import place_today
from core.cache.memory import cached
from core.cache.pages import cached_for_guests, watch
from core.cache.versions import version_of
from core.db import fetch, placeholders
from messenger.clubs.models import Club
from messenger.clubs.queries import clubs_reading
from shop.catalogue.detail import book_for_page, detail_of, related_books
from shop.catalogue.models import Book
from shop.catalogue.queries import Offers, chosen_edition, editions_of
from shop.catalogue.structured_data import book_json_ld
from shop.catalogue.versions import CATALOGUE, READERS, of_book
from shop.catalogue.views import redirect_former_sku
from shop.chapters.queries import outline_of
from shop.reader.queries import copy_if_bought, places_by_book
from social.recommendations.books import also_liked_ids
from social.recommendations.store import model_version
from social.reviews.queries import Rating, newest_reviews, rating_of
from social.shelves.models import Review, Status

SHOWN_PLACES = 10
REVIEWS = 4

# Each of these queries saves several that take the ORM ten times as long to build.
HAS_READERS = """
    SELECT EXISTS (SELECT 1 FROM social_entry WHERE book_id = %s AND rating IS NOT NULL),
        EXISTS (SELECT 1 FROM social_review WHERE book_id = %s),
        EXISTS (SELECT 1 FROM messenger_club WHERE book_id = %s)"""
# A member sees what guests see, but for their own marks and those of whom they follow or block.
HAS_OWN_VIEW = """
    SELECT 1 FROM (
        SELECT %s AS id
        UNION ALL SELECT followed_id FROM social_follow WHERE follower_id = %s
        UNION ALL SELECT blocked_id FROM social_block WHERE blocker_id = %s
        UNION ALL SELECT blocker_id FROM social_block WHERE blocked_id = %s
    ) known
    WHERE EXISTS (SELECT 1 FROM social_entry WHERE member_id = known.id AND book_id = %s)
        OR EXISTS (SELECT 1 FROM social_reviewlike WHERE member_id = known.id AND review_id IN {})
    LIMIT 1"""
NARROWED_SHELVES = "SELECT `key`, audience FROM social_standardshelf WHERE member_id = %s"


class Readers(NamedTuple):
    rating: Rating
    reviews: list[Review]
    clubs: list[Club]


@cached_for_guests(CATALOGUE, READERS)
@public_page
def book_page(request: HttpRequest, sku: str) -> HttpResponse:
    if (book := book_for_page(sku)) is None:
        return redirect_former_sku(request, sku)
    version = version_of(CATALOGUE, READERS, of_book(book.pk))
    readers = cached(("readers", book.pk), version, partial(_readers, book, None))
    member, editions, detail = signed_in(request), editions_of(book), detail_of(book)
    edition = chosen_edition(book.sku, editions, sku)
    copy = copy_if_bought(member, book) if member else None
    offers = Offers.of(editions, edition, owns_ebook=bool(copy))
    if (outline := outline_of(book)) and outline.next_at:
        watch(request, partial(_is_ahead, outline.next_at))
    watch(request, lambda _request: model_version())
    place = partial(_count_and_place, Book(pk=book.pk, sku=book.sku))
    watch(request, place)  # So a cached page is counted too.
    context = {
        "book": book,
        "detail": detail,
        "place": place(request),
        "outline": outline,
        "edition": edition,
        "offers": offers,
        "copy": copy,
        "shelves": related_books(book, detail, also_liked_ids(book)),
        "json_ld": book_json_ld(request, book, detail, editions),
        "canonical": book.get_absolute_url(),
        **readers._asdict(),
        **(_own_context(member, book, offers, readers) if member else {}),
    }
    return render(request, "project/book.html", context)


def _is_ahead(moment: datetime, _request: HttpRequest) -> bool:
    return timezone.now() < moment


def _count_and_place(book: Book, request: HttpRequest) -> int | None:
    counted = count_book_page(request, book)
    place = counted.place if counted else place_today(book)
    return place if place and place <= SHOWN_PLACES else None


def _readers(book: Book, viewer: Member | None) -> Readers:
    [(has_ratings, has_reviews, has_clubs)] = fetch(HAS_READERS, *[book.pk] * 3)
    return Readers(
        rating_of(book, viewer) if has_ratings else Rating(None, 0),
        list(newest_reviews(book, viewer)[:REVIEWS]) if has_reviews else [],
        clubs_reading(book) if has_clubs else [],
    )


def _own_context(member: Member, book: Book, offers: Offers, public: Readers) -> dict[str, object]:
    narrowed = dict(fetch(NARROWED_SHELVES, member.pk))
    context: dict[str, object] = {
        "statuses": Status.choices,
        "library": {"audience": narrowed.get("all"), "has_private_shelves": bool(narrowed)},
    }
    if not all(each.can_be_ordered for each in offers.editions):
        alerts = member.stock_alerts.filter(edition__in=offers.editions)
        context["alerts"] = set(alerts.values_list("edition", flat=True))
    if book.has_chapters:
        context["bookmark"] = places_by_book(member, [book.pk]).get(book.pk)
    shown = [review.pk for review in public.reviews]
    if fetch(HAS_OWN_VIEW.format(placeholders(shown)), *[member.pk] * 4, book.pk, *shown):
        context |= _readers(book, member)._asdict()
        context["entry"] = member.entries.filter(book=book).select_related("review").first()
    return context
