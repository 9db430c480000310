"""The home page."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from accounts.auth import signed_in
from accounts.sessions import public_page
from analytics.ranking.queries import latest_day_ranking, leaders
from core.cache.memory import cached
from core.cache.pages import cached_for_guests, fragment_version, this_minute, watch
from core.cache.topics import CATALOGUE, SEARCH
from project.models import Demo
from shop.catalogue.cards import books_for_cards, cards_of
from shop.catalogue.tag_expression import Expression
from shop.reader.queries import books_to_start, places_to_continue
from shop.search.chips import Chips
from shop.search.queries import Sort, find_books
from social.recommendations import people
from social.recommendations.books import books_for


@cached_for_guests(CATALOGUE, SEARCH)
@public_page
def home_page(request: HttpRequest) -> HttpResponse:
    watch(request, lambda _request: [book for book, _views in leaders(6)])
    watch(request, this_minute)  # For the chapters that come out.
    member = signed_in(request)
    context = {
        "continuing": places_to_continue(member, 3) if member else [],
        "for_you": books_for(member, 6) if member else [],
        "read_now": books_to_start(member, 6),
        "ranking": latest_day_ranking(6),
        "suggestions": people.people_for(member, 3) if member else [],
        **cached("home", fragment_version(request), _for_everyone),
    }
    return render(request, "project/home.html", context)


def _for_everyone() -> dict[str, object]:
    everything = find_books()
    return {
        "book_count": everything.count,
        "tags": Chips(Expression(), everything, most=10).offers,
        "window": books_for_cards(everything.ids(Sort.POPULARITY, slice(3))),
        "newest": cards_of(everything.ids(Sort.ADDED, slice(12))),
        "is_demo": Demo.objects.filter(removed_at=None).exists(),
    }
