"""The browse page, the search box's suggestions, and a member's search history."""

from contextlib import suppress
from functools import partial
from typing import NamedTuple
from urllib.parse import urlencode

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST, require_safe
from redis import RedisError

from accounts.auth import MemberRequest, signed_in
from accounts.sessions import public_page
from core.cache.memory import cached
from core.cache.pages import cached_for_guests, do_not_cache, fragment_version
from core.cache.topics import CATALOGUE, SEARCH
from core.errors import Invalid
from core.templatetags.jinja import render_jinja
from core.text import digest
from shop.catalogue.cards import cards_of
from shop.catalogue.models import Book, EditionFormat
from shop.catalogue.tag_expression import Expression
from shop.search import choices, history
from shop.search.autocomplete import Source, suggest
from shop.search.chips import Chips
from shop.search.filters import Filters
from shop.search.forms import FilterForm
from shop.search.models import MAX_QUERY_LENGTH
from shop.search.queries import NO_FILTERS, Sort, check_length, find_books

LISTING = "shop/search/_listing.jinja"
BOOKS_PER_PAGE = 24
SUGGESTED_TEXTS = 5
SUGGESTED_BOOKS = 4
FORMATS = EditionFormat.choices


class Listing(NamedTuple):
    """All of the browse page that is the same for everyone."""

    html: str
    number: int = 1
    is_shop_empty: bool = False


@cached_for_guests(CATALOGUE, SEARCH)
@public_page
def browse(request: HttpRequest) -> HttpResponse:
    query, version = request.GET.get("q", "").strip(), fragment_version(request)
    if query:  # Each search is recorded, and few are repeated.
        version = None
        do_not_cache(request)
    context: dict[str, object] = {"query": query}
    try:
        expression = context["expression"] = Expression.parse(",".join(request.GET.getlist("tags")))
        key = "browse", digest(request.META.get("QUERY_STRING", ""))
        listing, status = cached(key, version, partial(_listing, request, query, expression)), 200
    except Invalid as problem:
        listing, status = Listing(render_jinja(LISTING, {"query": query, "problem": problem})), 400
    return render(request, "shop/search/browse.html", {**context, "page": listing}, status=status)


def _listing(request: HttpRequest, query: str, expression: Expression) -> Listing:
    filters = _filters(request)
    results = find_books(query, expression, filters)
    check_length(tag_name := request.GET.get("tag", "").strip())
    sorts = [sort for sort in Sort if query or sort != Sort.RELEVANCE]
    sort = next((sort for sort in sorts if sort == request.GET.get("sort")), sorts[0])
    page = Paginator(range(results.count), BOOKS_PER_PAGE).get_page(request.GET.get("page"))
    if page.number == 1 and not tag_name:
        results.send_signal(request)
    first = (page.number - 1) * BOOKS_PER_PAGE
    kept = {name: request.GET.get(name, "") for name in FilterForm.base_fields if filters}
    kept = {"q": query, "sort": "" if sort == sorts[0] else sort, **kept}
    kept = {name: value for name, value in kept.items() if value}
    context = {
        "request": request,
        "books": cards_of(results.ids(sort, slice(first, first + BOOKS_PER_PAGE))),
        "page": page,
        "chips": Chips(expression, results, kept=kept, name=tag_name),
        "tag_name": tag_name,
        "filters": filters,
        "formats": FORMATS,
        "kept": {"tags": str(expression), **kept} if expression else kept,
        "expression": expression,
        "query": query,
        "results": results,
        "sort": sort,
        "sort_links": _sort_links(request, sorts),
    }
    is_shop_empty = not (results.count or query or expression or filters)
    return Listing(render_jinja(LISTING, context), page.number, is_shop_empty)


def _filters(request: HttpRequest) -> Filters:
    if FilterForm.base_fields.keys().isdisjoint(request.GET):
        return NO_FILTERS
    if not (form := FilterForm(request.GET)).is_valid():
        raise Invalid(
            " ".join(f"{field.label}: {field.errors[0]}" for field in form if field.errors)
        )
    return Filters(**form.cleaned_data)


def _sort_links(request: HttpRequest, sorts: list[Sort]) -> list[tuple[Sort, str]]:
    """Each leads to the first page of the same books."""
    params = [
        (name, values) for name, values in request.GET.lists() if name not in ("sort", "page")
    ]
    start = f"?{urlencode(params, doseq=True)}&" if params else "?"
    return [(sort, f"{start}sort={sort}") for sort in sorts]


@require_safe
@never_cache
@public_page
def suggestions(request: HttpRequest) -> HttpResponse:
    """The options in the search box's list. A title shown with its cover is not also a text."""
    texts, books = suggest(request.GET.get("q", "")[:MAX_QUERY_LENGTH], signed_in(request))
    books = books[:SUGGESTED_BOOKS]
    titles = {title for book in books for title in (book.title, book.cover_title)}
    texts = [s for s in texts if s.source != Source.CATALOGUE or s.text not in titles]
    del texts[SUGGESTED_TEXTS:]
    context = {"suggestions": texts, "books": books, "count": len(texts) + len(books)}
    html = render_to_string("shop/search/_suggestions.html", context)
    return HttpResponse(html, headers={"X-Robots-Tag": "noindex"})


@require_POST
@csrf_exempt  # The pages that send it are shared by all guests, so they hold no token.
@public_page
def book_opened(request: HttpRequest) -> HttpResponse:
    """The script tells of a click on a result or a suggestion."""
    if request.headers.get("Sec-Fetch-Site", "same-origin") == "same-origin":
        text = request.POST.get("q", "")[:MAX_QUERY_LENGTH]
        for pk in Book.objects.filter(sku=request.POST.get("sku", "")).values_list("pk", flat=True):
            with suppress(RedisError):
                choices.count_choice(text, pk, signed_in(request), request.META["REMOTE_ADDR"])
    return HttpResponse(status=204)


@never_cache
@login_required
def search_history(request: MemberRequest) -> HttpResponse:
    context = {
        "searches": history.searches_of(request.user),
        "limit": history.MAX_SEARCHES,
        "days": history.RETENTION.days,
    }
    return render(request, "shop/search/search_history.html", context)


@require_POST
@login_required
def clear_history(request: MemberRequest) -> HttpResponse:
    text = request.POST.get("text")
    history.clear_searches(request.user, text and text[:MAX_QUERY_LENGTH])
    messages.success(
        request, _("That search is removed.") if text else _("Your history is cleared.")
    )
    return redirect("shop:search_history")
