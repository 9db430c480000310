"""The directory, a club's page, and what any member may do there."""

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache

from accounts.auth import MemberRequest, signed_in
from accounts.sessions import public_page
from core.http import refusals_on, showing_refusals
from messenger.clubs import directory, founding, joining, leaving
from messenger.clubs.directory import Sort
from messenger.clubs.forms import ClubForm
from messenger.clubs.models import Standing
from messenger.clubs.viewing import Sight
from shop.models import Book

PER_PAGE = 24
RECENT_POSTS = 10


@public_page
def club_list(request: HttpRequest) -> HttpResponse:
    viewer, asked = signed_in(request), request.GET
    text = asked.get("about", "").strip()[: directory.MAX_QUERY]
    sort = Sort.SIZE if asked.get("sort") == Sort.SIZE else Sort.ACTIVE
    book = _asked_book(request)
    clubs = directory.find(viewer, text, sort, book=book.sku if book else "")
    context = {
        "page": Paginator(clubs, PER_PAGE).get_page(asked.get("page")),
        "invitations": directory.inviting(viewer)[:PER_PAGE] if viewer else [],
        "about": text,
        "book": book,
        "sort": sort,
        "sorts": Sort.choices,
    }
    return render(request, "messenger/clubs/directory.html", context)


@never_cache
@public_page
def club_page(request: HttpRequest, pk: int) -> HttpResponse:
    sight = Sight(signed_in(request), pk)
    context: dict[str, object] = {"sight": sight, "club": sight.club}
    if sight.sees_inside:
        context.update(
            posts=sight.recent_posts(RECENT_POSTS),
            moderators=sight.moderators(),
            page=Paginator(sight.members(), PER_PAGE).get_page(request.GET.get("page")),
        )
    if sight.moderates:
        context["waiting"] = sight.outsiders(Standing.Kind.ASKED).count()
    return render(request, "messenger/clubs/club.html", context)


@login_required
def found(request: MemberRequest) -> HttpResponse:
    form = ClubForm(request.POST if request.method == "POST" else None)
    book = _asked_book(request)
    if form.is_valid():
        with refusals_on(form):
            sku = book.sku if book else ""
            return redirect(founding.found(request.user, book=sku, **form.cleaned_data))
    return render(request, "messenger/clubs/found.html", {"form": form, "book": book})


@login_required
def join(request: MemberRequest, pk: int) -> HttpResponse:
    club = directory.get(pk)
    if request.method == "POST":  # The sign-in page sends a GET.
        with showing_refusals(request):
            if joining.join(club, request.user):
                return redirect(club.conversation)
    return redirect(club)


@login_required
def leave(request: MemberRequest, pk: int) -> HttpResponse:
    club = directory.get(pk)
    if request.method != "POST":
        return redirect(club)
    leaving.leave(club, request.user)
    messages.success(request, _("You have left “%(club)s”.") % {"club": club})
    return redirect("messenger:clubs")


@login_required
def withdraw(request: MemberRequest, pk: int) -> HttpResponse:
    club = directory.get(pk)
    if request.method == "POST":
        joining.withdraw(club, request.user)
    return redirect(club)


def _asked_book(request: HttpRequest) -> Book | None:
    sku = request.GET.get("book", "")
    return Book.objects.listed().filter(sku=sku).first() if sku else None
