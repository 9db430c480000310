"""The club directory, a club's page, and its moderators' pages."""

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache

from accounts.auth import MemberRequest, signed_in
from accounts.sessions import public_page
from core.http import redirect_back, refusals_on, showing_refusals
from messenger.clubs import queries, services
from messenger.clubs.forms import ClubForm, ClubSettingsForm
from messenger.clubs.models import NonMember
from messenger.clubs.queries import ClubAccess, Sort
from shop.catalogue.models import Book
from shop.catalogue.queries import books_by_sku
from shop.search.queries import find_as_you_type
from social.graph.queries import clean_typed_name, member_named, name_contains

PER_PAGE = 24
RECENT_POSTS = 10
PEOPLE_TABS = {
    "members": _("Members"),
    "asked": _("Requests"),
    "invited": _("Invited"),
    "banned": _("Banned"),
}
MODERATOR_ACTIONS = {
    "invite": (services.invite_to_club, _("%(member)s is invited.")),
    "accept": (services.accept_request, _("%(member)s is now a member.")),
    "turn-away": (services.cancel_pending, _("%(member)s is off the list.")),
    "appoint": (services.appoint_moderator, _("%(member)s is now a moderator.")),
    "dismiss": (services.dismiss_moderator, _("%(member)s is no longer a moderator.")),
    "remove": (services.remove_from_club, _("%(member)s is no longer in the club.")),
    "ban": (services.ban_from_club, _("%(member)s is banned.")),
    "unban": (services.lift_ban, _("%(member)s is no longer banned.")),
}


@public_page
def club_list(request: HttpRequest) -> HttpResponse:
    viewer, book = signed_in(request), _requested_book(request)
    text = request.GET.get("about", "").strip()[: queries.MAX_QUERY]
    sort = Sort.SIZE if request.GET.get("sort") == Sort.SIZE else Sort.ACTIVE
    clubs = queries.search_clubs(viewer, text, sort, book=book.sku if book else "")
    context = {
        "page": Paginator(clubs, PER_PAGE).get_page(request.GET.get("page")),
        "invitations": queries.clubs_inviting(viewer)[:PER_PAGE] if viewer else [],
        "about": text,
        "book": book,
        "sort": sort,
        "sorts": Sort.choices,
    }
    return render(request, "messenger/clubs/directory.html", context)


@never_cache
@public_page
def club_page(request: HttpRequest, pk: int) -> HttpResponse:
    access = ClubAccess(signed_in(request), pk)
    context: dict[str, object] = {"access": access, "club": access.club}
    if access.may_read:
        context.update(
            posts=access.recent_posts(RECENT_POSTS),
            moderators=access.moderators(),
            page=Paginator(access.members(), PER_PAGE).get_page(request.GET.get("page")),
        )
    if access.is_moderator:
        context["request_count"] = access.non_members(NonMember.Kind.ASKED).count()
    return render(request, "messenger/clubs/club.html", context)


@login_required
def start_club(request: MemberRequest) -> HttpResponse:
    form = ClubForm(request.POST if request.method == "POST" else None)
    book = _requested_book(request)
    if form.is_valid():
        with refusals_on(form):
            sku = book.sku if book else ""
            return redirect(services.start_club(request.user, book=sku, **form.cleaned_data))
    return render(request, "messenger/clubs/start.html", {"form": form, "book": book})


def _requested_book(request: HttpRequest) -> Book | None:
    sku = request.GET.get("book", "")
    return books_by_sku(Book.objects.listed(), [sku]).get(sku) if sku else None


# These buttons answer a GET with a redirect, because the sign-in page sends one afterwards.


@login_required
def join_club(request: MemberRequest, pk: int) -> HttpResponse:
    club = queries.get_club(pk)
    if request.method == "POST":
        with showing_refusals(request):
            if services.join_club(club, request.user):
                return redirect(club.conversation)
    return redirect(club)


@login_required
def leave_club(request: MemberRequest, pk: int) -> HttpResponse:
    club = queries.get_club(pk)
    if request.method != "POST":
        return redirect(club)
    services.leave_club(club, request.user)
    messages.success(request, _("You have left “%(club)s”.") % {"club": club})
    return redirect("messenger:clubs")


@login_required
def withdraw_or_decline(request: MemberRequest, pk: int) -> HttpResponse:
    club = queries.get_club(pk)
    if request.method == "POST":
        services.withdraw_or_decline(club, request.user)
    return redirect(club)


@login_required
def moderate(request: MemberRequest, pk: int) -> HttpResponse:
    club = queries.get_club(pk)
    name = request.POST.get("do", "")
    if request.method == "POST" and name in MODERATOR_ACTIONS:
        action, success = MODERATOR_ACTIONS[name]
        with showing_refusals(request):
            member = member_named(request.POST.get("member", ""))
            action(club, request.user, member)
            if name == "invite" and queries.find_participant(club, member):  # They had asked.
                success = MODERATOR_ACTIONS["accept"][1]
            messages.success(request, success % {"member": member})
    return redirect_back(request, club.get_absolute_url())


@login_required
def close_club(request: MemberRequest, pk: int) -> HttpResponse:
    club = queries.get_club(pk)
    if request.method == "POST":
        with showing_refusals(request):
            services.close_club(club, request.user)
            messages.success(request, _("“%(club)s” is closed.") % {"club": club})
            return redirect("messenger:clubs")
    return redirect(club)


# The moderators' pages


@login_required
@never_cache
def edit_club(request: MemberRequest, pk: int) -> HttpResponse:
    access = _moderator_access(request, pk)
    club = access.club
    initial = {field: getattr(club, field) for field in ClubSettingsForm.base_fields}
    form = ClubSettingsForm(request.POST if request.method == "POST" else None, initial=initial)
    if form.is_valid():
        with refusals_on(form):
            # It edits a second copy, so that the page shows the stored club after a refusal.
            services.edit_club(queries.get_club(pk), request.user, **form.changes)
            return redirect(club)
    context = {"access": access, "club": club, "form": form}
    return render(request, "messenger/clubs/edit.html", context)


@login_required
def choose_book(request: MemberRequest, pk: int) -> HttpResponse:
    club = _moderator_access(request, pk).club
    if request.method == "POST":
        with showing_refusals(request):
            services.edit_club(club, request.user, book=request.POST.get("book", ""))
        return redirect(club)
    title = request.GET.get("title", "")
    context = {
        "club": club,
        "title": title,
        "books": Book.objects.in_order(find_as_you_type(title, 10)),
    }
    return render(request, "messenger/clubs/choose_book.html", context)


@login_required
def people(request: MemberRequest, pk: int, which: str) -> HttpResponse:
    if which not in PEOPLE_TABS:
        raise Http404
    access = _moderator_access(request, pk)
    rows = access.members() if which == "members" else access.non_members(which)
    if name := clean_typed_name(request.GET.get("name", "")):
        rows = rows.filter(name_contains(name, "member__"))
    context = {
        "access": access,
        "club": access.club,
        "tabs": PEOPLE_TABS,
        "which": which,
        "name": name,
        "page": Paginator(rows, 30).get_page(request.GET.get("page")),
    }
    return render(request, "messenger/clubs/people.html", context)


def _moderator_access(request: MemberRequest, pk: int) -> ClubAccess:
    access = ClubAccess(request.user, pk)
    if not access.is_moderator:
        raise PermissionDenied
    return access
