"""The pages of an author, a series, a publisher and a tag. A book's own page is in `project`."""

import re
import sys
from typing import Any

from django.core.paginator import Page, Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.encoding import escape_uri_path

from accounts.sessions import public_page
from core.cache.pages import cached_for_guests
from core.cache.topics import CATALOGUE, SEARCH
from core.text import fold
from shop.catalogue import queries
from shop.catalogue.cards import cards_of
from shop.catalogue.models import (
    Author,
    Book,
    Edition,
    FormerAddress,
    Label,
    Publisher,
    Series,
    Tag,
)
from shop.catalogue.names import tag_slug
from shop.catalogue.tag_expression import Expression, Term
from shop.search.queries import Sort, find_books

BOOKS_PER_PAGE = 24
TAGS_PER_PAGE = 300


@cached_for_guests(CATALOGUE)
@public_page
def label_page(
    request: HttpRequest, model: type[Author | Series | Publisher], pk: int, words: str = ""
) -> HttpResponse:
    shown = queries.with_listed_books(model)
    label = shown.filter(pk=pk).first() or shown.filter(former_names__former_id=pk).first()
    if label is None:
        raise Http404
    if escape_uri_path(request.path) != (url := label.get_absolute_url()):
        return _redirect_to(request, url)
    books = label.books.listed()
    books = books.in_reading_order() if model is Series else books.order_by("-year", "-pk")
    page = _page(request, books.values_list("pk", flat=True), BOOKS_PER_PAGE)
    return _render_books(request, label, page, list(page))


@cached_for_guests(CATALOGUE, SEARCH)
@public_page
def tag_page(request: HttpRequest, slug: str) -> HttpResponse:
    tag = Tag.objects.filter(slug=tag_slug(slug)).first()
    if tag is None:
        renamed = get_object_or_404(
            queries.with_listed_books(Tag), former_slugs__slug=tag_slug(slug)
        )
        return _redirect_to(request, renamed.get_absolute_url())
    results = find_books(tags=Expression(((Term(tag.slug),),)))
    if not results.count:
        raise Http404
    page = _page(request, range(results.count), BOOKS_PER_PAGE)
    rows = slice(page.start_index() - 1, page.end_index())
    return _render_books(request, tag, page, results.ids(Sort.POPULARITY, rows))


@cached_for_guests(CATALOGUE, SEARCH)
@public_page
def tag_list(request: HttpRequest) -> HttpResponse:
    facets = sorted(
        find_books().facets(limit=sys.maxsize), key=lambda f: (_initial(f.slug), f.slug)
    )
    page = _page(request, facets, TAGS_PER_PAGE)
    entries = [
        {"initial": _initial(slug), "tag": Tag(slug=slug, name=name), "count": count}
        for slug, name, count in page
    ]
    return render(request, "shop/catalogue/tags.html", {"page": page, "entries": entries})


def redirect_former_sku(request: HttpRequest, sku: str) -> HttpResponse:
    """Redirects from a SKU that an edition of a listed book once had, or raises 404."""
    edition = get_object_or_404(Edition, book__is_listed=True, former_skus__sku=sku)
    return _redirect_to(request, edition.get_absolute_url())


def redirect_former_address(request: HttpRequest) -> HttpResponse | None:
    """For a path that is no page here, but was a book's page in the owner's earlier shop."""
    path = FormerAddress.plain(request.path)
    # Shopify and WooCommerce also serve a product under its collection, category or language.
    last = path.rpartition("/")[2]
    others = [f"products/{last}"] if path.endswith(f"/products/{last}") else []
    others += [f"product/{last}"] if re.search("(^|/)(shop|product)/", path) else []
    found = FormerAddress.objects.filter(path__in=[path, *others], book__is_listed=True)
    if sku := found.values_list("book__sku", flat=True).first():
        return redirect(Book(sku=sku), permanent=True)
    return None


def _redirect_to(request: HttpRequest, url: str) -> HttpResponse:
    """The redirect is temporary. A cached one would loop once the name is changed back."""
    separator = "&" if "?" in url else "?"
    return redirect(f"{url}{separator}{request.GET.urlencode()}".removesuffix(separator))


def _page(request: HttpRequest, rows: Any, size: int) -> Page[Any]:
    return Paginator(rows, size).get_page(request.GET.get("page"))


def _render_books(
    request: HttpRequest, subject: Label, page: Page[Any], ids: list[int]
) -> HttpResponse:
    context = {
        "subject": subject,
        "kind": subject._meta.verbose_name,
        "page": page,
        "books": cards_of(ids, numbered=isinstance(subject, Series)),
        "numbered": isinstance(subject, Series),
        "canonical": subject.get_absolute_url(),
    }
    return render(request, "shop/catalogue/label.html", context)


def _initial(slug: str) -> str:
    """Scripts without capitals share one heading, or each of their tags would have its own."""
    letter = slug[0] if slug.isascii() else fold(slug[0])[:1]
    return letter.upper() if letter.islower() else "…" if letter.isalpha() else "#"
