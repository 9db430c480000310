"""The front page."""

from collections.abc import Callable, Iterable
from typing import Any

from django.db.models import Min
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.auth import signed_in
from accounts.sessions import public_page
from analytics.ranking.queries import latest_day_ranking, leaders
from core.cache.memory import cached
from core.cache.pages import cached_for_guests, fragment_version, this_minute, watch
from core.cache.topics import CATALOGUE, READERS, SEARCH
from core.cache.versions import version_of
from core.markup import from_markdown
from project.front_page.models import Kind, Section, usual_sections
from project.models import Demo
from shop.catalogue.cards import books_for_cards, cards_of
from shop.catalogue.models import Edition
from shop.catalogue.tag_expression import Expression
from shop.checkout.queries import CheckoutOptions
from shop.orders.models import Delivery
from shop.reader.queries import books_to_start, places_to_continue
from shop.search.chips import Chips
from shop.search.queries import Sort, find_books
from shop.storefront.queries import shop_details
from social.lists.queries import as_picks, staff_picks
from social.recommendations.books import books_for
from social.recommendations.people import people_for

Context = dict[str, Any]


@cached_for_guests(CATALOGUE, SEARCH, READERS)
@public_page
def home_page(request: HttpRequest) -> HttpResponse:
    watch(request, this_minute)  # For the chapters that come out.
    sections = cached("sections", version_of(CATALOGUE, READERS), stored_sections)
    return render_sections(request, sections, version=fragment_version(request))


def stored_sections() -> list[Section]:
    return [*Section.objects.select_related("shelf")] or usual_sections()


def render_sections(
    request: HttpRequest, sections: Iterable[Section], *, version: str | None = None, **context: Any
) -> HttpResponse:
    """What is the same for everyone is cached under the `version`, if there is one."""
    member, shown = signed_in(request), [each for each in sections if each.is_shown]

    def public() -> tuple[list[Context], bool]:
        found = [
            FOR_EVERYONE[each.kind](each) if each.kind in FOR_EVERYONE else {} for each in shown
        ]
        return found, Demo.objects.filter(removed_at=None).exists()

    contents, is_demo = cached("home", version, public)
    context |= {
        "continuing": places_to_continue(member, 3) if member else [],
        "sections": [
            (each, found | _for_visitor(each, request))
            for each, found in zip(shown, contents, strict=True)
        ],
        "headline": next((each for each in shown if each.kind == Kind.HEADLINE), None),
        "is_demo": is_demo,
    }
    return render(request, "project/front_page/page.html", context)


def _for_visitor(section: Section, request: HttpRequest) -> Context:
    member, count = signed_in(request), section.count
    match section.kind:
        case Kind.RANKING:
            watch(request, lambda _request: [book for book, _views in leaders(count)])
            return {"ranking": latest_day_ranking(count)}
        case Kind.READ_NOW:
            return {"books": books_to_start(member, count)}
        case Kind.FOR_YOU if member:
            return {"suggestions": books_for(member, count)}
        case Kind.PEOPLE if member:
            return {"suggestions": people_for(member, count)}
    return {}


def _headline(section: Section) -> Context:
    everything = find_books()
    ways = CheckoutOptions(shop_details(), []).deliveries
    promises = {
        (True, True): _("Order here, and we ship it, or you collect it at the shop."),
        (True, False): _("Order here, and we ship it."),
        (False, True): _("Order here, and collect at the shop."),
    }
    return {
        "book_count": everything.count,
        "promise": promises.get((Delivery.SHIPPING in ways, Delivery.PICKUP in ways), ""),
        "tags": Chips(Expression(), everything, most=10).offers,
        "window": books_for_cards(everything.ids(Sort.POPULARITY, slice(3))),
        **_text(section),
    }


def _text(section: Section) -> Context:
    return {"html": from_markdown(section.text)}


def _list(section: Section) -> Context:
    items = (
        staff_picks().filter(shelf=section.shelf)
        if section.shelf
        else staff_picks().order_by("-pk")
    )
    # A book may be on several lists.
    picks = {pick.book_id: pick for pick in as_picks(items[: 2 * section.count])}
    cards = cards_of([*picks][: section.count])
    more = section.shelf.get_absolute_url() if section.shelf else reverse("social:lists")
    return {"picks": [(card, picks[card.pk]) for card in cards], "more": more}


def _tags(section: Section) -> Context:
    found = find_books(tags=Expression.parse(section.tags)).ids(
        Sort.POPULARITY, slice(section.count)
    )
    return {"books": cards_of(found), "more": reverse("shop:browse", query={"tags": section.tags})}


def _new(section: Section) -> Context:
    return {
        "books": cards_of(find_books().ids(Sort.ADDED, slice(section.count))),
        "more": reverse("shop:browse"),
    }


def _forthcoming(section: Section) -> Context:
    coming = Edition.objects.filter(release_date__gt=timezone.localdate(), book__is_listed=True)
    soonest = coming.values_list("book").annotate(day=Min("release_date")).order_by("day", "book")
    return {"books": cards_of([book for book, _day in soonest[: section.count]])}


FOR_EVERYONE: dict[str, Callable[[Section], Context]] = {
    Kind.HEADLINE: _headline,
    Kind.TEXT: _text,
    Kind.LIST: _list,
    Kind.TAGS: _tags,
    Kind.NEW: _new,
    Kind.FORTHCOMING: _forthcoming,
}
