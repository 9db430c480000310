"""The pages of a club's moderators."""

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache

from accounts.auth import MemberRequest
from core.http import redirect_back, refusals_on, showing_refusals
from messenger.clubs import directory, founding, joining, leaving, moderating, roster
from messenger.clubs.forms import ClubSettingsForm
from messenger.clubs.viewing import Sight
from shop.models import Book
from shop.search.queries import find_as_you_type
from social import naming

LISTS = {
    "members": _("Members"),
    "asked": _("Requests"),
    "invited": _("Invited"),
    "banned": _("Banned"),
}
ACTIONS = {
    "invite": (joining.invite, _("%(member)s is invited.")),
    "accept": (joining.accept, _("%(member)s is now a member.")),
    "turn-away": (joining.turn_away, _("%(member)s is off the list.")),
    "appoint": (moderating.appoint, _("%(member)s is now a moderator.")),
    "dismiss": (moderating.dismiss, _("%(member)s is no longer a moderator.")),
    "remove": (moderating.remove, _("%(member)s is no longer in the club.")),
    "ban": (moderating.ban, _("%(member)s is banned.")),
    "unban": (moderating.unban, _("%(member)s is no longer banned.")),
}


def _moderated(request: MemberRequest, pk: int) -> Sight:
    sight = Sight(request.user, pk)
    if not sight.moderates:
        raise PermissionDenied
    return sight


@login_required
@never_cache
def edit(request: MemberRequest, pk: int) -> HttpResponse:
    sight = _moderated(request, pk)
    club = sight.club
    initial = {field: getattr(club, field) for field in ClubSettingsForm.base_fields}
    form = ClubSettingsForm(request.POST if request.method == "POST" else None, initial=initial)
    if form.is_valid():
        with refusals_on(form):
            founding.edit(directory.get(pk), request.user, **form.changes)
            return redirect(club)
    context = {"sight": sight, "club": club, "form": form}
    return render(request, "messenger/clubs/edit.html", context)


@login_required
def choose_book(request: MemberRequest, pk: int) -> HttpResponse:
    club = _moderated(request, pk).club
    if request.method == "POST":
        with showing_refusals(request):
            founding.edit(club, request.user, book=request.POST.get("book", ""))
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
    if which not in LISTS:
        raise Http404
    sight = _moderated(request, pk)
    rows = sight.members() if which == "members" else sight.outsiders(which)
    if name := naming.typed_name(request.GET.get("name", "")):
        rows = rows.filter(naming.name_holds(name, "member__"))
    page = Paginator(rows, 30).get_page(request.GET.get("page"))
    context = {"sight": sight, "club": sight.club, "lists": LISTS, "which": which, "name": name}
    return render(request, "messenger/clubs/people.html", {**context, "page": page})


@login_required
def act(request: MemberRequest, pk: int) -> HttpResponse:
    club = directory.get(pk)
    if request.method == "POST" and (chosen := ACTIONS.get(request.POST.get("do", ""))):
        action, done = chosen
        with showing_refusals(request):
            member = naming.member_named(request.POST.get("member", ""))
            action(club, request.user, member)
            if action is joining.invite and roster.seat_of(club, member):  # They had asked.
                done = ACTIONS["accept"][1]
            messages.success(request, done % {"member": member})
    return redirect_back(request, club.get_absolute_url())


@login_required
def close(request: MemberRequest, pk: int) -> HttpResponse:
    club = directory.get(pk)
    if request.method == "POST":
        with showing_refusals(request):
            leaving.close(club, request.user)
            messages.success(request, _("“%(club)s” is closed.") % {"club": club})
            return redirect("messenger:clubs")
    return redirect(club)
