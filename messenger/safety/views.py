from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache

from accounts.auth import MemberRequest
from accounts.moderation import kinds
from accounts.moderation.kinds import Subject
from accounts.moderation.models import Reason
from accounts.moderation.queries import reports_made_by
from accounts.moderation.services import check_subject
from accounts.queries import active_member
from core.errors import Refusal
from core.http import refused_with, showing_refusals
from messenger import seats
from messenger.clubs import directory
from messenger.clubs import reporting as club_reporting
from messenger.models import Preferences
from messenger.safety import reach, reporting
from messenger.safety.forms import PreferencesForm, ReportForm
from social import circles
from social.reviews import listing
from social.reviews import reporting as review_reporting


@login_required
@never_cache
def preferences(request: MemberRequest) -> HttpResponse:
    now = Preferences.of(request.user)
    initial = {"accepts": now.accepts, "mails_unread": now.mails_unread}
    form = PreferencesForm(request.POST if request.method == "POST" else None, initial=initial)
    if form.is_valid():
        reach.set_preferences(request.user, **form.changes)
        messages.success(request, _("Your message settings are saved."))
        return redirect("messenger:preferences")
    context = {
        "form": form,
        "blocked": circles.blocked_by(request.user),
        "reports": reports_made_by(request.user)[:20],
    }
    return render(request, "messenger/safety/preferences.html", context)


@login_required
@never_cache
def report_message(request: MemberRequest, pk: int, seq: int) -> HttpResponse:
    if seats.seats_of(request.user).filter(conversation=pk).exists():
        back = reverse("messenger:conversation", args=[pk])
    elif request.user.departures.filter(conversation=pk).exists():
        back = reverse("messenger:list")
    else:
        back = reverse("messenger:club", args=[pk])
    with showing_refusals(request):
        return _report(request, reporting.message_subject(request.user, pk, seq), back)
    return redirect(back)


@login_required
@never_cache
def report_group(request: MemberRequest, pk: int) -> HttpResponse:
    back = reverse("messenger:group", args=[pk])
    with showing_refusals(request):
        return _report(request, reporting.group_subject(request.user, pk), back)
    return redirect(back)


@login_required
def report_member(request: MemberRequest, username: str) -> HttpResponse:
    member = active_member(username)
    # The profile of someone who has blocked the reporter would not open.
    is_hidden = member.blocks_made.filter(blocked=request.user).exists()
    back = reverse("social:people") if is_hidden else member.get_absolute_url()
    with showing_refusals(request):
        return _report(request, kinds.profile_subject(member), back)
    return redirect(back)


@login_required
def report_club(request: MemberRequest, pk: int) -> HttpResponse:
    club = directory.get(pk)
    return _report(request, club_reporting.subject(club), club.get_absolute_url())


@login_required
def report_review(request: MemberRequest, pk: int) -> HttpResponse:
    review = listing.review_for(request.user, pk)
    back = reverse("social:book_reviews", args=[review.book.sku])
    with showing_refusals(request):
        return _report(request, review_reporting.subject(review), back)
    return redirect(review)


def _report(request: MemberRequest, subject: Subject, back: str) -> HttpResponse:
    check_subject(request.user, subject)
    form = ReportForm(request.POST if request.method == "POST" else None)
    refusal = None
    if form.is_valid():
        reason, note = Reason(form.cleaned_data["reason"]), form.cleaned_data["note"]
        block = "block" in request.POST and subject.author is not None
        try:
            filed = reporting.report(request.user, subject, reason, note=note, block=block)
        except Refusal as error:
            refusal = error
            form.add_error(None, str(error))
        else:
            if filed.is_open:
                messages.success(request, _("Thank you. The moderators have your report."))
            else:
                messages.info(request, _("A moderator has already decided your report of this."))
            if block:
                messages.success(request, _("You have blocked %(who)s.") % {"who": subject.author})
            return redirect(back)
    context = {"form": form, "subject": subject, "back": back}
    return refused_with(refusal, render(request, "messenger/safety/report.html", context))
