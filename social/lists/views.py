"""A list's page, the shop's lists, and the page that arranges one."""

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache

from accounts.auth import MemberRequest, signed_in
from accounts.sessions import public_page
from core.http import refusals_on
from shop.catalogue.cards import books_for_cards, cards_of
from shop.search.queries import find_as_you_type
from social.lists import queries, services
from social.lists.forms import ArrangeForm
from social.shelves.queries import book_to_shelve

PER_PAGE = 50
LISTS_PER_PAGE, BOOKS_OF_EACH = 10, 6
FOUND = 6


@public_page
@never_cache
def list_page(request: HttpRequest, pk: int) -> HttpResponse:
    viewer = signed_in(request)
    shelf = queries.list_for(viewer, pk)
    items = queries.with_books(queries.items_shown_to(viewer).filter(shelf=shelf))
    page = Paginator(items, PER_PAGE).get_page(request.GET.get("page"))
    return render(request, "social/lists/list.html", {"shelf": shelf, "page": page})


@public_page
@never_cache
def shops_lists(request: HttpRequest) -> HttpResponse:
    page = Paginator(queries.shops_lists(), LISTS_PER_PAGE).get_page(request.GET.get("page"))
    books = queries.staff_picks().values_list("entry__book", flat=True)
    lists = [(shelf, cards_of([*books.filter(shelf=shelf)[:BOOKS_OF_EACH]])) for shelf in page]
    return render(request, "social/lists/lists.html", {"page": page, "lists": lists})


@login_required
@never_cache
def arrange(request: MemberRequest, pk: int) -> HttpResponse:
    """It is one form, so that searching, adding and removing also save what was typed."""
    member, posted = request.user, request.POST
    shelf = get_object_or_404(member.shelves, pk=pk)
    items = queries.with_books(queries.items_shown_to(member).filter(shelf=shelf))
    page = Paginator(items, PER_PAGE).get_page(request.GET.get("page"))
    form = ArrangeForm(
        posted if request.method == "POST" else None, shelf, page, page.start_index()
    )
    if form.is_valid():
        with refusals_on(form):
            form.save()
            if "add" in posted:
                services.add_book(shelf, book_to_shelve(member, posted["add"]))
            elif "remove" in posted:
                services.remove_book(shelf, book_to_shelve(member, posted["remove"]))
            elif "done" in posted:
                messages.success(request, _("The list is saved."))
                return redirect(shelf)
            query = {
                "page": page.number,
                "words": posted.get("words", "")[:200] * ("add" not in posted),
            }
            return redirect(reverse("social:arrange_list", args=[pk], query=query))
    words = posted.get("words") or request.GET.get("words", "")
    found = books_for_cards(find_as_you_type(words, FOUND)) if words.strip() else []
    context = {"shelf": shelf, "form": form, "page": page, "words": words, "found": found}
    return render(request, "social/lists/arrange.html", context)
