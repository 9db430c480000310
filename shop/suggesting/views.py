from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from accounts.requests import MemberRequest, signed_in
from accounts.sessions import public_page
from shop.suggesting import history
from shop.suggesting.models import MAX_TEXT
from shop.suggesting.suggestions import Source, suggest

TEXTS_SHOWN = 5
BOOKS_SHOWN = 4


@require_safe
@never_cache
@public_page
def options(request: HttpRequest) -> HttpResponse:
    """The inside of the search box's list."""
    offer = suggest(request.GET.get("q", "")[:MAX_TEXT], signed_in(request))
    books = offer.books[:BOOKS_SHOWN]
    pictured = {title for book in books for title in (book.title, book.cover_title)}
    texts = [s for s in offer.suggestions if s.source != Source.CATALOGUE or s.text not in pictured]
    del texts[TEXTS_SHOWN:]
    context = {"suggestions": texts, "books": books, "count": len(texts) + len(books)}
    html = render_to_string("shop/_suggestions.html", context)
    return HttpResponse(html, headers={"X-Robots-Tag": "noindex"})


@never_cache
@login_required
def search_history(request: MemberRequest) -> HttpResponse:
    context = {
        "searches": history.of(request.user),
        "most": history.MAX_SEARCHES,
        "days": history.KEPT_FOR.days,
    }
    return render(request, "shop/search_history.html", context)


@require_POST
@login_required
def clear_history(request: MemberRequest) -> HttpResponse:
    text = request.POST.get("text")
    history.clear(request.user, text and text[:MAX_TEXT])
    messages.success(
        request, _("That search is removed.") if text else _("Your history is cleared.")
    )
    return redirect("shop:search_history")
