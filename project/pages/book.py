"""A book's page."""

from typing import Any

from django.db.models import Exists, FilteredRelation, OuterRef, Q, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from accounts.auth import signed_in
from accounts.models import Member
from accounts.sessions import public_page
from analytics.counters.middleware import count_book_page
from analytics.ranking import queries as ranking_queries
from core.prepared import prepared
from messenger.clubs.models import Club
from messenger.clubs.queries import clubs_reading
from shop.catalogue.models import Book
from shop.catalogue.queries import (
    BookDetail,
    Offers,
    books_by_sku,
    books_with_details,
    chosen_edition,
    editions_of,
    related_books,
)
from shop.catalogue.structured_data import book_json_ld
from shop.catalogue.views import redirect_former_sku
from shop.chapters.queries import outline_of
from shop.reader.queries import copy_if_bought, places_by_book
from social.recommendations.books import also_liked_ids
from social.reviews.queries import Rating, newest_reviews, rating_column
from social.shelves.models import Review, StandardShelf, Status

SHOWN_PLACES = 10
REVIEWS = 4
# Templates are slow to find that an attribute is missing.
NOT_SHELVED = dict.fromkeys(["status", "rating", "is_liked", "audience", "offered_at", "review"])


@public_page
def book_page(request: HttpRequest, sku: str) -> HttpResponse:
    member = signed_in(request)
    book: Any = next(iter(_book(sku, member)), None)
    if book is None and (work := books_by_sku(Book.objects.only_cards(), [sku]).get(sku)):
        book = next(iter(_book(work.sku, member)), None)
    if book is None:
        return redirect_former_sku(request, sku)
    editions = editions_of(book)
    edition = chosen_edition(book.sku, editions, sku)
    copy = copy_if_bought(member, book) if member else None
    offers = Offers.of(editions, edition, owns_ebook=bool(copy))
    has_sold_out = not all(each.can_be_ordered for each in offers.editions)
    alerts = member.stock_alerts.filter(edition__in=editions) if member and has_sold_out else []
    counted = count_book_page(request, book)
    place = counted.place if counted else ranking_queries.place_today(book)
    detail = BookDetail.of(book)
    shelves = related_books(detail, also_liked_ids(book))
    kept = places_by_book(member, [book.pk]) if member and book.has_chapters else {}
    context = {
        "book": book,
        "authors": detail.authors,
        "contributors": detail.contributors,
        "tags": detail.tags,
        "place": place if place and place <= SHOWN_PLACES else None,
        "outline": outline_of(book),
        "edition": edition,
        "offers": offers,
        "alerts": {alert.edition_id for alert in alerts},
        "copy": copy,
        "bookmark": kept.get(book.pk),
        "entry": getattr(book, "own_entry", None) or NOT_SHELVED,
        "statuses": Status.choices,
        "rating": Rating.of(book.rating_figures),
        "reviews": _reviews(book, member) if book.has_reviews else [],
        "clubs": clubs_reading(book) if book.has_clubs else [],
        "same_series": shelves.same_series,
        "same_author": shelves.same_author,
        "also_liked": shelves.recommended,
        "json_ld": book_json_ld(request, detail, editions),
        "canonical": book.get_absolute_url(),
    }
    return render(request, "project/book.html", context)


@prepared
def _book(sku: str, viewer: Member | None) -> QuerySet[Book]:
    books = books_with_details().annotate(
        rating_figures=rating_column(OuterRef("pk"), viewer),
        has_reviews=Exists(Review.objects.filter(book=OuterRef("pk"))),
        has_clubs=Exists(Club.objects.filter(book=OuterRef("pk"))),
    )
    if viewer:
        own = FilteredRelation("entries", condition=Q(entries__member=viewer))
        narrowed = StandardShelf.objects.filter(member=viewer)
        books = books.annotate(
            library_audience=Subquery(narrowed.filter(key="all").values("audience")),
            has_private_shelves=Exists(narrowed),
        )
        books = books.annotate(own_entry=own).select_related("own_entry__review")  # type: ignore[misc]
    return books.filter(sku=sku)


@prepared
def _reviews(book: Book, viewer: Member | None) -> QuerySet[Review]:
    return newest_reviews(book, viewer)[:REVIEWS]
