from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from accounts.sessions import public_page
from analytics import standings
from analytics.standings import Period
from analytics.traffic.models import Day
from core.errors import Invalid
from shop.catalogue.tag_expression import Expression
from shop.search.queries import find_books

PLACES = 30
OFFERED_TAGS = 10


@public_page
def ranking_page(request: HttpRequest) -> HttpResponse:
    period = next((p for p in Period if p == request.GET.get("period")), Period.TODAY)
    try:
        expression = Expression.parse(request.GET.get("tags", ""))
    except Invalid as problem:
        return render(request, "analytics/ranking.html", {"problem": problem}, status=400)
    books = find_books(tags=expression)
    names = books.index.tags.names
    offered = {facet.slug: facet.name for facet in find_books().facets(OFFERED_TAGS)}
    chosen = str(expression) if expression else ""
    if chosen:
        offered[chosen] = names.get(chosen, chosen)
    ranking = standings.latest(period, books.books, slice(PLACES))
    days = Day.objects.filter(day__range=(ranking.first, ranking.day))
    context = {
        "ranking": ranking,
        "is_simulated": days.filter(is_simulated=True).exists(),
        "periods": list(Period),
        "offered": offered.items(),
        "chosen": chosen,
    }
    return render(request, "analytics/ranking.html", context)
