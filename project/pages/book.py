"""A book's page."""

from collections.abc import Hashable
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

from django.db import connection
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from accounts.auth import signed_in
from accounts.models import Member
from accounts.sessions import public_page
from analytics.counters.middleware import count_book_page
from analytics.ranking.queries import place_today, unlisted_leaders
from core.cache.memory import cached_each
from core.cache.pages import cached_for_guests, fresh_part, is_kept_whole, watch
from core.cache.topics import CATALOGUE, READERS, of_book
from core.cache.versions import version_of
from core.templatetags.jinja import render_jinja
from messenger.clubs.models import Club
from messenger.clubs.queries import clubs_reading
from shop.catalogue.detail import BookDetail, detail_of, related_books
from shop.catalogue.models import Book, Edition
from shop.catalogue.queries import Offers, books_by_sku, chosen_edition, editions_of
from shop.catalogue.structured_data import book_json_ld
from shop.catalogue.views import redirect_former_sku
from shop.chapters.queries import outline_of
from shop.discounts.queries import offers_on
from shop.reader.queries import copy_if_bought, places_by_book
from social.lists.queries import Pick, picks_of
from social.recommendations.books import also_liked_ids
from social.recommendations.store import model_version
from social.reviews.queries import HAS_OWN_VIEW, Rating, newest_reviews, rating_of
from social.shelves.models import Review, Status
from social.shelves.queries import default_audience

SHOWN_PLACES = 10
REVIEWS = 4

# Each of these saves several queries that the ORM is slow to build.
BOOK = """
    SELECT *,
        EXISTS (SELECT 1 FROM social_entry WHERE book_id = book.id AND rating > 0) AS has_ratings,
        EXISTS (SELECT 1 FROM social_review WHERE book_id = book.id) AS has_reviews,
        EXISTS (SELECT 1 FROM messenger_club WHERE book_id = book.id) AS has_clubs,
        EXISTS (
            SELECT 1 FROM social_shelf shelf
            JOIN social_entry entry ON entry.member_id = shelf.member_id
            WHERE shelf.is_featured = 1 AND entry.book_id = book.id
        ) AS may_be_picked
    FROM shop_book book WHERE sku = %s AND is_listed"""
OF_MEMBER = f"""
    SELECT {HAS_OWN_VIEW},
    EXISTS (SELECT 1 FROM shop_order WHERE member_id = %(member)s),
    EXISTS (SELECT 1 FROM shop_stockalert WHERE member_id = %(member)s),
    EXISTS (SELECT 1 FROM social_standardshelf WHERE member_id = %(member)s)"""


class Readers(NamedTuple):
    rating: Rating
    reviews: list[Review]


class Public(NamedTuple):
    """What the page reads from SQL for a guest."""

    book: Book
    editions: list[Edition]
    detail: BookDetail
    readers: Readers
    clubs: list[Club]
    picks: list[Pick]


@cached_for_guests()
@public_page
def book_page(request: HttpRequest, sku: str) -> HttpResponse:
    public = _public(request, sku)
    if public is None and (work := books_by_sku(Book.objects.only_cards(), [sku]).get(sku)):
        public = _public(request, work.sku)
    if public is None:
        return redirect_former_sku(request, sku)
    book, editions, detail, readers, *_others = public
    member, edition = signed_in(request), chosen_edition(book.sku, editions, sku)
    own = _own_context(member, public) if member else {}
    if (outline := outline_of(book)) and outline.next_at:
        watch(request, partial(_is_ahead, outline.next_at))
    watch(request, lambda _request: model_version())
    place = partial(_count_and_place, Book(pk=book.pk, sku=book.sku), unlisted_leaders())
    context = {
        "place": fresh_part(request, place),
        "outline": outline,
        "edition": edition,
        "offers": Offers.of(editions, edition, owns_ebook=bool(own.get("copy"))),
        "statuses": Status.choices,
        "model_version": (model := model_version()),
        "shared_as": None if outline or any(own.values()) else _kind_of_viewer(member, model),
        # Called only if their fragments are not cached.
        "related_books": lambda: related_books(book, detail, also_liked_ids(book)),
        "discounts": lambda: offers_on(book),
        "json_ld": lambda: book_json_ld(request, book, detail, editions),
        "canonical": book.get_absolute_url(),
        **public._asdict(),
        **readers._asdict(),
        **own,
    }
    return render(request, "project/book.html", context)


def _public(request: HttpRequest, sku: str) -> Public | None:
    def read(_missing: list[str]) -> dict[str, Public]:
        book: Any = next(iter(Book.objects.raw(BOOK, [sku])), None)
        if book is None:
            return {}
        clubs = clubs_reading(book) if book.has_clubs else []
        picks = picks_of(book) if book.may_be_picked else []
        return {
            sku: Public(
                book, editions_of(book), detail_of(book), _readers(book, None), clubs, picks
            )
        }

    sku = sku.rstrip(" ")  # As MySQL reads it.
    version = version_of(CATALOGUE, READERS, of_book(sku))
    return cached_each("book", None if is_kept_whole(request) else version, [sku], read).get(sku)


def _kind_of_viewer(member: Member | None, model: object) -> Hashable:
    """Viewers of one kind, with nothing of their own here, see the same below the header."""
    if member is None:
        return "guest", model
    return None if member.is_staff else (member.is_confirmed, member.is_private, model)


def _is_ahead(moment: datetime, _request: HttpRequest) -> bool:
    return timezone.now() < moment


def _count_and_place(book: Book, unlisted: list[int], request: HttpRequest) -> str:
    counted = count_book_page(request, book)
    place = counted.place if counted and not unlisted else place_today(book, unlisted)
    is_shown = place and place <= SHOWN_PLACES
    return render_jinja("project/_book_place.jinja", {"place": place}) if is_shown else ""


def _readers(book: Any, viewer: Member | None) -> Readers:
    return Readers(
        rating_of(book, viewer) if book.has_ratings else Rating(None, 0),
        list(newest_reviews(book, viewer)[:REVIEWS]) if book.has_reviews else [],
    )


def _own_context(member: Member, public: Public) -> dict[str, object]:
    book, editions = public.book, public.editions
    with connection.cursor() as cursor:
        cursor.execute(OF_MEMBER, {"member": member.pk, "book": book.pk})
        has_own_view, has_orders, has_alerts, has_private_shelves = cursor.fetchone()
    context: dict[str, object] = {}
    if has_own_view:
        context |= _readers(book, member)._asdict()
        context["entry"] = member.entries.filter(book=book).select_related("review").first()
    if has_orders:
        context["copy"] = copy_if_bought(member, book)
    if has_alerts and not all(edition.can_be_ordered for edition in editions):
        alerts = member.stock_alerts.filter(edition__in=editions)
        context["alerts"] = set(alerts.values_list("edition", flat=True))
    if has_private_shelves:
        context |= {"has_private_shelves": True, "library_audience": default_audience(member)}
    if book.has_chapters:
        context["bookmark"] = places_by_book(member, [book.pk]).get(book.pk)
    return context
