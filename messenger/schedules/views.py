"""The page on which a club reads its book."""

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache

from accounts.auth import MemberRequest
from core.errors import Invalid
from core.http import showing_refusals
from messenger.clubs.queries import ClubAccess
from messenger.schedules import queries, services


class MilestoneForm(forms.Form):
    chapter = forms.IntegerField()
    due_on = forms.DateField(required=False)


@login_required
@never_cache
def reading_page(request: MemberRequest, pk: int) -> HttpResponse:
    access = ClubAccess(request.user, pk)
    club = access.club
    if request.method == "POST":
        with showing_refusals(request):
            _change(request, access)
        return redirect(request.path)
    if not (access.participant and club.listed_book and club.listed_book.has_chapters):
        messages.info(request, _("A club’s members read together here, if its book has chapters."))
        return redirect(club)
    schedule, today = list(queries.schedule_of(club)), timezone.localdate()
    context = {
        "access": access,
        "club": club,
        "book": club.book,
        "chapters": queries.chapters_of(club),
        "schedule": schedule,
        "upcoming": next((each for each in schedule if each.due_on >= today), None),
        "progress": queries.shared_progress(access),
        "is_sharing": queries.is_sharing(access),
    }
    return render(request, "messenger/clubs/reading.html", context)


def _change(request: MemberRequest, access: ClubAccess) -> None:
    club, sku, form = access.club, request.POST.get("book", ""), MilestoneForm(request.POST)
    if "share" in request.POST:
        services.share_progress(club, request.user, sku, is_shared=request.POST["share"] == "yes")
    elif form.is_valid():
        services.set_milestone(club, request.user, sku, **form.cleaned_data)
    else:
        raise Invalid(_("Choose a chapter, and a day such as 2030-03-31."))
