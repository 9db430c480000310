from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from accounts.auth import MemberRequest, signed_in
from accounts.sessions import public_page
from core.http import redirect_back, showing_refusals
from shop.catalogue.models import Book
from social.reviews import liking, listing

PER_PAGE = 20
LIKERS_PER_PAGE = 30


@public_page
def book_reviews(request: HttpRequest, sku: str) -> HttpResponse:
    book, viewer = get_object_or_404(Book.objects.listed(), sku=sku), signed_in(request)
    sort = request.GET.get("sort", "")
    sort = sort if sort in listing.SORTS else "newest"
    places = Paginator(range(listing.count_of(book, viewer)), PER_PAGE)
    page = places.get_page(request.GET.get("page"))
    rows = slice((page.number - 1) * PER_PAGE, page.number * PER_PAGE)
    context = {
        "book": book,
        "rating": listing.rating_of(book, viewer),
        "sort": sort,
        "sorts": listing.SORTS.items(),
        "page": page,
        "reviews": listing.page_of(book, viewer, sort, rows),
    }
    return render(request, "social/reviews/reviews.html", context)


@public_page
def review(request: HttpRequest, pk: int) -> HttpResponse:
    viewer = signed_in(request)
    found = listing.review_for(viewer, pk)
    likes = Paginator(listing.likers(found, viewer), LIKERS_PER_PAGE)
    context = {"review": found, "book": found.book, "page": likes.get_page(request.GET.get("page"))}
    return render(request, "social/reviews/review.html", context)


@login_required
def like(request: MemberRequest, pk: int) -> HttpResponse:
    found = listing.review_for(request.user, pk)
    if request.method != "POST":  # Sent here by the sign-in page.
        return redirect(found)
    with showing_refusals(request):
        (liking.unlike if "unlike" in request.POST else liking.like)(request.user, found)
    return redirect_back(request, found.get_absolute_url())
