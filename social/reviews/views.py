"""A book's reviews, one review, and its like button."""

from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from accounts.auth import MemberRequest, signed_in
from accounts.sessions import public_page
from core.http import redirect_back, showing_refusals
from shop.catalogue.queries import listed_book
from social.reviews import queries, services

PER_PAGE = 20
LIKERS_PER_PAGE = 30


@public_page
def book_reviews(request: HttpRequest, sku: str) -> HttpResponse:
    book, viewer = listed_book(sku), signed_in(request)
    sort = request.GET.get("sort", "")
    sort = sort if sort in queries.SORTS else "newest"
    rating, ids = queries.sorted_reviews(book, viewer, sort)
    page = Paginator(ids, PER_PAGE).get_page(request.GET.get("page"))
    context = {
        "book": book,
        "rating": rating,
        "sort": sort,
        "sorts": queries.SORTS.items(),
        "page": page,
        "reviews": queries.reviews_in_order(list(page), viewer),
    }
    return render(request, "social/reviews/reviews.html", context)


@public_page
def review(request: HttpRequest, pk: int) -> HttpResponse:
    viewer = signed_in(request)
    found = queries.visible_review(viewer, pk)
    likes = Paginator(queries.likes_of(found, viewer), LIKERS_PER_PAGE)
    context = {"review": found, "book": found.book, "page": likes.get_page(request.GET.get("page"))}
    return render(request, "social/reviews/review.html", context)


@login_required
def like(request: MemberRequest, pk: int) -> HttpResponse:
    found = queries.visible_review(request.user, pk)
    if request.method != "POST":  # Sent here by the sign-in page.
        return redirect(found)
    with showing_refusals(request):
        (services.unlike_review if "unlike" in request.POST else services.like_review)(
            request.user, found
        )
    return redirect_back(request, found.get_absolute_url())
