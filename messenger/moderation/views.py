"""The page on which a member reports a message, a group, a club, a profile or a review."""

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache

from accounts.auth import MemberRequest
from accounts.moderation import kinds
from accounts.moderation.kinds import Subject
from accounts.moderation.models import MAX_NOTE, Reason
from accounts.moderation.services import check_subject
from accounts.queries import active_member
from core.errors import Refusal
from core.http import refused_with, showing_refusals
from messenger.clubs.queries import get_club
from messenger.comments.queries import comment_for
from messenger.conversations.queries import participations_of
from messenger.moderation import services, subjects
from social.reviews import complaints
from social.reviews.queries import visible_review


class ReportForm(forms.Form):
    reason = forms.ChoiceField(label=_("What is wrong?"), choices=Reason, widget=forms.RadioSelect)
    note = forms.CharField(
        label=_("Anything the moderators should know (optional)"),
        required=False,
        widget=forms.Textarea({"rows": 3, "dir": "auto", "maxlength": MAX_NOTE}),
    )

    def clean_note(self) -> str:
        """A browser counts a line break as one character, but sends two."""
        return str(self.cleaned_data["note"]).replace("\r\n", "\n")


@login_required
@never_cache
def report_message(request: MemberRequest, pk: int, seq: int) -> HttpResponse:
    if participations_of(request.user).filter(conversation=pk).exists():
        back = reverse("messenger:conversation", args=[pk])
    elif request.user.departures.filter(conversation=pk).exists():
        back = reverse("messenger:list")
    else:
        back = reverse("messenger:club", args=[pk])
    with showing_refusals(request):
        return _report_page(request, subjects.message_subject(request.user, pk, seq), back)
    return redirect(back)


@login_required
@never_cache
def report_comment(request: MemberRequest, pk: int) -> HttpResponse:
    comment = comment_for(request.user, pk)
    back = reverse("messenger:comments", args=[comment.book.sku])
    with showing_refusals(request):
        return _report_page(request, subjects.comment_subject(comment), back)
    return redirect(back)


@login_required
@never_cache
def report_group(request: MemberRequest, pk: int) -> HttpResponse:
    back = reverse("messenger:group", args=[pk])
    with showing_refusals(request):
        return _report_page(request, subjects.group_subject(request.user, pk), back)
    return redirect(back)


@login_required
def report_member(request: MemberRequest, username: str) -> HttpResponse:
    member = active_member(username)
    # A member who has blocked the reporter has no profile to go back to.
    is_hidden = member.blocks_made.filter(blocked=request.user).exists()
    back = reverse("social:people") if is_hidden else member.get_absolute_url()
    with showing_refusals(request):
        return _report_page(request, kinds.profile_subject(member), back)
    return redirect(back)


@login_required
def report_club(request: MemberRequest, pk: int) -> HttpResponse:
    club = get_club(pk)
    return _report_page(request, subjects.club_subject(club), club.get_absolute_url())


@login_required
def report_review(request: MemberRequest, pk: int) -> HttpResponse:
    review = visible_review(request.user, pk)
    back = reverse("social:book_reviews", args=[review.book.sku])
    with showing_refusals(request):
        return _report_page(request, complaints.review_subject(review), back)
    return redirect(review)


def _report_page(request: MemberRequest, subject: Subject, back: str) -> HttpResponse:
    check_subject(request.user, subject)
    form = ReportForm(request.POST if request.method == "POST" else None)
    refusal = None
    if form.is_valid():
        reason, note = Reason(form.cleaned_data["reason"]), form.cleaned_data["note"]
        block = "block" in request.POST and subject.author is not None
        try:
            report = services.submit_report(request.user, subject, reason, note=note, block=block)
        except Refusal as error:
            refusal = error
            form.add_error(None, str(error))
        else:
            if report.is_open:
                messages.success(request, _("Thank you. The moderators have your report."))
            else:
                messages.info(request, _("A moderator has already decided your report of this."))
            if block:
                messages.success(request, _("You have blocked %(who)s.") % {"who": subject.author})
            return redirect(back)
    context = {"form": form, "subject": subject, "back": back}
    return refused_with(refusal, render(request, "messenger/moderation/report.html", context))
