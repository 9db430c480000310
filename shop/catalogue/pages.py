"""The pages of an author, a series, a publisher and a tag, and the index of tags."""

import sys
from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import OuterRef, QuerySet, Subquery
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.encoding import escape_uri_path

from accounts.sessions import public_page
from core.text import fold
from shop.catalogue.expression import Expression, Term, tag_slug
from shop.catalogue.models import Author, Book, Named, Publisher, Series, Tag, Tagging
from shop.search.queries import Sort, find_books

BOOKS_PER_PAGE = 24
TAGS_PER_PAGE = 300


def with_listed_books(model: type[Author | Series | Publisher | Tag]) -> QuerySet[Any]:
    """A name that is only on unlisted books is not public."""
    if model is Tag:
        links: QuerySet[Any] = Tagging.objects.filter(tag=OuterRef("pk"), book__is_listed=True)
    else:
        field = "authors" if model is Author else model._meta.model_name
        links = Book.objects.listed().filter(**{str(field): OuterRef("pk")})
    # For EXISTS, MariaDB would read every link; this stops at each name's first.
    first_link = Subquery(links.values("pk")[:1])
    return model._default_manager.alias(first_link=first_link).filter(first_link__isnull=False)


@public_page
def named_page(
    request: HttpRequest, model: type[Author | Series | Publisher], pk: int, words: str = ""
) -> HttpResponse:
    shown = with_listed_books(model)
    named = shown.filter(pk=pk).first() or shown.filter(former_names__former_id=pk).first()
    if named is None:
        raise Http404
    if escape_uri_path(request.path) != (address := named.get_absolute_url()):
        return _moved(request, address)
    books = named.books.listed()
    books = books.in_reading_order() if model is Series else books.order_by("-year", "-pk")
    page = _page(request, books.values_list("pk", flat=True), BOOKS_PER_PAGE)
    return _shelf(request, named, page, list(page))


@public_page
def tag_page(request: HttpRequest, slug: str) -> HttpResponse:
    tag = Tag.objects.filter(slug=tag_slug(slug)).first()
    if tag is None:
        heir = get_object_or_404(with_listed_books(Tag), former_slugs__slug=tag_slug(slug))
        return _moved(request, heir.get_absolute_url())
    results = find_books(tags=Expression(((Term(tag.slug),),)))
    if not results.count:
        raise Http404
    page = _page(request, range(results.count), BOOKS_PER_PAGE)
    rows = slice(page.start_index() - 1, page.end_index())
    return _shelf(request, tag, page, results.ids(Sort.POPULARITY, rows))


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
    return render(request, "shop/tags.html", {"page": page, "entries": entries})


def moved_book(request: HttpRequest, sku: str) -> HttpResponse:
    """For a SKU that no listed book has."""
    book = get_object_or_404(Book.objects.listed(), former_skus__sku=sku)
    return _moved(request, book.get_absolute_url())


def _moved(request: HttpRequest, address: str) -> HttpResponse:
    """Not for good: a browser would remember it, and loop once the name is changed back."""
    joint = "&" if "?" in address else "?"
    return redirect(f"{address}{joint}{request.GET.urlencode()}".removesuffix(joint))


def _page(request: HttpRequest, rows: Any, size: int) -> Page[Any]:
    return Paginator(rows, size).get_page(request.GET.get("page"))


def _shelf(
    request: HttpRequest, subject: Named | Tag, page: Page[Any], ids: list[int]
) -> HttpResponse:
    context = {
        "subject": subject,
        "kind": subject._meta.verbose_name,
        "page": page,
        "books": Book.objects.in_order(ids),
        "numbered": isinstance(subject, Series),
        "canonical": subject.get_absolute_url(),
    }
    return render(request, "shop/books_of.html", context)


def _initial(slug: str) -> str:
    """A script without capitals gets one heading, or each of its tags would have its own."""
    letter = slug[0] if slug.isascii() else fold(slug[0])[:1]
    return letter.upper() if letter.islower() else "…" if letter.isalpha() else "#"
