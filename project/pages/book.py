from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from accounts.sessions import public_page
from analytics import counting, ranking
from analytics.viewers import page_viewer
from shop.models import Book

SHOWN_PLACES = 10


@public_page
def book_page(request: HttpRequest, sku: str) -> HttpResponse:
    book = get_object_or_404(Book.objects.listed(), sku=sku)
    if request.method == "GET":
        counting.count_view(book, page_viewer(request))
    place = ranking.standing(book)
    lead_author = book.credits.filter(position=0).values("author")
    same_author = Book.objects.listed().filter(credits__author__in=lead_author).exclude(pk=book.pk)
    context = {
        "book": book,
        "tags": book.tags.order_by("slug"),
        "place": place if place and place <= SHOWN_PLACES else None,
        "same_author": same_author.order_by("pk")[:6],
    }
    return render(request, "project/book.html", context)
