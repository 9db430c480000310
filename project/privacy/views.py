"""The pages on which a member exports their data or deletes their account."""

from allauth.account.decorators import reauthentication_required
from allauth.account.forms import ReauthenticateForm
from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters

from accounts.auth import MemberRequest
from core.http import refusals_on, showing_refusals
from project.privacy import export as privacy_export
from project.privacy import services
from shop.orders.queries import owned_ebooks, unfinished_orders


class DeletionForm(ReauthenticateForm):  # type: ignore[misc]
    """Wrong passwords count against the same limit as those at sign-in."""

    keep_messages = forms.BooleanField(
        label=gettext_lazy("Leave my messages and club posts"),
        help_text=gettext_lazy(
            "They stay readable, as from “A former member”. Otherwise they are erased for everyone."
        ),
        required=False,
    )


@login_required
@reauthentication_required  # type: ignore[untyped-decorator]
def export(request: MemberRequest) -> HttpResponseBase:
    if request.method == "POST":
        with showing_refusals(request):
            return privacy_export.export_response(request.user)
    return render(request, "project/privacy/export.html")


@login_required
@never_cache
@sensitive_post_parameters("password")
def delete_account(request: MemberRequest) -> HttpResponse:
    member = request.user
    form = DeletionForm(request.POST if request.method == "POST" else None, user=member)
    if form.is_valid():
        with refusals_on(form):
            services.delete_account(member, erase_messages=not form.cleaned_data["keep_messages"])
            # Not a sign-out, which would hand the member's visitor id on to this device's guests.
            request.session.flush()
            messages.success(request, _("Your account has been deleted."))
            return redirect("home")
    context = {
        "form": form,
        "is_only_owner": services.is_only_owner(member),
        "open_orders": unfinished_orders(member.orders.all()),
        "has_ebooks": owned_ebooks(member).exists(),
    }
    return render(request, "project/privacy/delete.html", context)
