from allauth.account.forms import SignupForm
from allauth.account.utils import complete_signup
from allauth.account.views import LoginView
from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.exceptions import NON_FIELD_ERRORS
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters

from accounts import members, owner
from accounts.devices import views as devices
from accounts.models import Member
from accounts.requests import MemberRequest
from core.errors import Forbidden
from core.forms import ChangesOnly
from core.typed import LinesField

# Programs import these two from here.
issue_token, revoke_token = devices.issue_token, devices.revoke_token


# The longer of the two windows of "login_failed" in ACCOUNT_RATE_LIMITS.
LOCKED_OUT_SECONDS = 300


class SignInView(LoginView):  # type: ignore[misc]
    def form_invalid(self, form: forms.Form) -> HttpResponse:
        """allauth answers a lock-out with 200, as it does a wrong password."""
        response: HttpResponse = super().form_invalid(form)
        if form.has_error(NON_FIELD_ERRORS, "too_many_login_attempts"):
            response.status_code, response["Retry-After"] = 429, LOCKED_OUT_SECONDS
        return response


class ProfileForm(ChangesOnly, forms.ModelForm[Member]):
    class Meta:
        model = Member
        fields = ["name", "bio", "is_private"]
        field_classes = {"bio": LinesField}
        widgets = {
            "name": forms.TextInput({"dir": "auto"}),
            "bio": forms.Textarea({"rows": 3, "dir": "auto"}),
        }


@login_required
@never_cache
def account(request: MemberRequest) -> HttpResponse:
    form = ProfileForm(request.POST or None, instance=request.user)
    if form.is_valid():
        members.change_profile(request.user, form.changes)
        messages.success(request, _("Your profile is saved."))
        return redirect("accounts:account")
    return render(request, "accounts/account.html", {"form": form})


@never_cache
@sensitive_post_parameters("password1")
def claim(request: HttpRequest, secret: str) -> HttpResponse:
    """Makes the owner. A mistake in the form does not use the link up."""
    if not owner.link_is_open(secret):
        return render(request, "accounts/claim_closed.html", status=404)
    form = SignupForm(request.POST or None)
    if form.is_valid() and form.account_already_exists:
        form.add_error("email", _("A member already has this address."))
    if not form.is_valid():
        return render(request, "accounts/claim.html", {"form": form})
    try:
        owner.redeem(secret)
    except Forbidden:
        return render(request, "accounts/claim_closed.html", status=404)
    member = form.save(request)
    owner.appoint(member)
    response: HttpResponse = complete_signup(request, member, "none", reverse("admin:index"))
    return response
