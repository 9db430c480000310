"""The public ranking page."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from accounts.sessions import public_page
from analytics.ranking.queries import Period, latest_period_ranking, leaders
from analytics.visits.models import Day
from core.cache.pages import cached_for_guests, this_minute, watch
from core.cache.topics import CATALOGUE, SEARCH
from core.errors import Invalid
from shop.catalogue.tag_expression import Expression
from shop.search.queries import find_books

PLACES = 30
TAG_CHOICES = 10


@cached_for_guests(CATALOGUE, SEARCH)
@public_page
def ranking_page(request: HttpRequest) -> HttpResponse:
    watch(request, lambda _request: leaders(PLACES))
    watch(request, this_minute)  # For the places below them.
    period = next((p for p in Period if p == request.GET.get("period")), Period.TODAY)
    try:
        expression = Expression.parse(request.GET.get("tags", ""))
    except Invalid as problem:
        return render(request, "analytics/ranking/ranking.html", {"problem": problem}, status=400)
    books = find_books(tags=expression)
    names = books.index.tags.names
    tag_choices = {facet.slug: facet.name for facet in find_books().facets(TAG_CHOICES)}
    chosen = str(expression) if expression else ""
    if chosen:
        tag_choices[chosen] = names.get(chosen, chosen)
    ranking = latest_period_ranking(period, books.books, slice(PLACES))
    days = Day.objects.filter(day__range=(ranking.first, ranking.day))
    context = {
        "ranking": ranking,
        "is_simulated": days.filter(is_simulated=True).exists(),
        "periods": list(Period),
        "tag_choices": tag_choices.items(),
        "chosen": chosen,
    }
    return render(request, "analytics/ranking/ranking.html", context)
