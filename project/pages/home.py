from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from accounts.requests import signed_in
from accounts.sessions import public_page
from analytics import ranking
from project.models import Demo
from shop.catalogue import tag_index
from shop.catalogue.chips import Chips
from shop.catalogue.expression import Expression
from shop.models import Book
from social import suggestions


@public_page
def home_page(request: HttpRequest) -> HttpResponse:
    member = signed_in(request)
    everything = tag_index.match(Expression(), count_tags=True)
    context = {
        "book_count": len(everything.ids),
        "tags": Chips(Expression(), "", everything).offers[:10],
        "ranking": ranking.latest(6),
        "window": Book.objects.in_order(everything.ids[:3]),
        "newest": Book.objects.in_order(everything.ids[:-13:-1]),
        "suggestions": suggestions.people_for(member, 3) if member else [],
        "is_demo": Demo.objects.filter(removed_at=None).exists(),
    }
    return render(request, "project/home.html", context)
