from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from accounts.sessions import public_page
from core.errors import Invalid
from shop.catalogue import tag_index
from shop.catalogue.chips import Chips
from shop.catalogue.expression import Expression
from shop.catalogue.models import Book
from shop.catalogue.search import books_matching

BOOKS_PER_PAGE = 24


@public_page
def browse(request: HttpRequest) -> HttpResponse:
    query = request.GET.get("q", "").strip()
    try:
        expression = Expression.parse(",".join(request.GET.getlist("tags")))
        within = books_matching(query)
    except Invalid as problem:
        return render(request, "shop/browse.html", {"problem": problem, "query": query}, status=400)
    matches = tag_index.match(expression, within=within, count_tags=True)
    page = Paginator(matches.ids, BOOKS_PER_PAGE).get_page(request.GET.get("page"))
    context = {
        "books": Book.objects.in_order(list(page)),
        "page": page,
        "chips": Chips(expression, query, matches),
        "expression": expression,
        "query": query,
    }
    return render(request, "shop/browse.html", context)
