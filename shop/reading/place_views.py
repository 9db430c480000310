"""Where the reader's script, and its plain forms, report a place."""

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from accounts.requests import MemberRequest, signed_in
from core.errors import Invalid, Refusal
from core.http import redirect_back, showing_refusals
from shop.reading import marking
from shop.reading.access import access_to


class ReportForm(forms.Form):
    paragraph = forms.IntegerField(min_value=1)
    ended = forms.BooleanField(required=False)
    read_at = forms.DateTimeField(required=False)
    text = forms.CharField(required=False, max_length=1000)
    tab = forms.SlugField(required=False, max_length=32)
    known_at = forms.DateTimeField(required=False)

    def report(self) -> marking.Report:
        if not self.is_valid():
            raise Invalid(_("Check these fields: %(names)s.") % {"names": ", ".join(self.errors)})
        return marking.Report(**self.cleaned_data)


@require_POST
def keep_place(request: HttpRequest, sku: str, number: int) -> HttpResponse:
    access = access_to(sku, signed_in(request))
    chapter, form = access.chapter(number), ReportForm(request.POST)
    if "tab" not in request.POST:
        with showing_refusals(request):
            marking.keep_place(access, chapter, form.report())
            messages.success(request, _("Your place is kept."))
        return redirect_back(request, chapter.get_absolute_url())
    try:
        marking.keep_place(access, chapter, form.report())
    except Refusal as refusal:
        return JsonResponse({"detail": str(refusal)}, status=refusal.status)
    return HttpResponse(status=204)


@require_POST
@login_required
def forget_place(request: MemberRequest, sku: str) -> HttpResponse:
    marking.forget_place(request.user, sku)
    messages.success(request, _("Your place in the book is forgotten."))
    return redirect("home")
