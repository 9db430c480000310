from typing import Any

from allauth.account.decorators import reauthentication_required
from allauth.account.utils import complete_signup
from allauth.account.views import ConfirmEmailView, LoginView, PasswordResetView
from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.exceptions import NON_FIELD_ERRORS
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters

from accounts import email_addresses, mail, members, outbox, owner
from accounts.forms import ChangeEmailForm, ProfileForm, SignupForm
from accounts.models import Member
from accounts.requests import MemberRequest
from accounts.two_factor import services as two_factor
from core.errors import Forbidden
from core.http import refusals_on, refused_with, showing_refusals
from core.redis.rate_limit import RateLimited

# The longer of the two windows of "login_failed" in ACCOUNT_RATE_LIMITS.
LOCKED_OUT_SECONDS = 300
RESET_ASKED_FOR = "reset_asked_for"  # In the session.


class SignInView(LoginView):  # type: ignore[misc]
    def form_invalid(self, form: forms.Form) -> HttpResponse:
        """allauth answers a lock-out with 200, as it does a wrong password."""
        response: HttpResponse = super().form_invalid(form)
        if form.has_error(NON_FIELD_ERRORS, "too_many_login_attempts"):
            response.status_code, response["Retry-After"] = 429, LOCKED_OUT_SECONDS
        return response


class RequestResetView(PasswordResetView):  # type: ignore[misc]
    def form_valid(self, form: forms.Form) -> HttpResponse:
        try:
            response: HttpResponse = super().form_valid(form)
        except RateLimited as refusal:
            form.add_error(None, str(refusal))
            return refused_with(refusal, self.form_invalid(form))
        self.request.session[RESET_ASKED_FOR] = form.cleaned_data["email"]
        return response


@never_cache
def reset_requested(request: HttpRequest) -> HttpResponse:
    """An address with no account gets a mail too, so the mail's state gives nothing away."""
    context = _mail_state(request.session.get(RESET_ASKED_FOR, ""), mail.RESET)
    return render(request, "account/password_reset_done.html", context)


class ConfirmView(ConfirmEmailView):  # type: ignore[misc]
    def post(self, *args: Any, **kwargs: Any) -> HttpResponse:
        try:
            response: HttpResponse = super().post(*args, **kwargs)
        except Http404:  # Used meanwhile, or expired. The page says so.
            return redirect(self.request.path)
        return response


@login_required
@never_cache
def account(request: MemberRequest) -> HttpResponse:
    form = ProfileForm(request.POST or None, instance=request.user)
    if form.is_valid():
        members.change_profile(request.user, form.changes)
        messages.success(request, _("Your profile is saved."))
        return redirect("accounts:account")
    context = {"form": form, "uses_two_factor": two_factor.is_on(request.user)}
    return render(request, "accounts/account.html", context | _address_state(request.user))


@login_required
@never_cache
def email(request: MemberRequest) -> HttpResponse:
    """In place of allauth's page, which erases an unconfirmed address as soon as it is changed."""
    member = request.user
    form = ChangeEmailForm(request.POST if "action_add" in request.POST else None)
    if form.is_valid():
        with refusals_on(form):
            _change_email(request, form.cleaned_data["email"])
            return redirect("account_email")
    elif "action_remove" in request.POST:
        email_addresses.pending(member).filter(email=request.POST.get("email")).delete()
        return redirect("account_email")
    elif "action_send" in request.POST:
        if address := email_addresses.pending(member).first():
            with showing_refusals(request):
                _change_email(request, address.email)
        elif (address := email_addresses.current(member)) and not address.verified:
            address.send_confirmation(request)
        return redirect("account_email")
    return render(request, "account/email_change.html", {"form": form, **_address_state(member)})


@reauthentication_required  # type: ignore[untyped-decorator]
def _change_email(request: MemberRequest, email: str) -> None:
    email_addresses.request_change(request.user, email).send_confirmation(request)


def _address_state(member: Member) -> dict[str, Any]:
    """Which address waits for its link to be opened, and what has become of that link."""
    pending, current = email_addresses.pending(member).first(), email_addresses.current(member)
    waiting = pending or (current if current and not current.verified else None)
    state = _mail_state(waiting.email if waiting else "", mail.CONFIRMATION)
    return {"unverified": waiting, "is_pending": bool(pending), **state}


def _mail_state(email: str, kind: str) -> dict[str, Any]:
    latest = outbox.latest(email, kind) if email else None
    return {
        "mail_state": outbox.describe(latest) if latest else "",
        "mail_is_stuck": bool(outbox.obstacle() or (latest and latest.error)),
    }


@never_cache
@sensitive_post_parameters("password1")
def claim(request: HttpRequest, secret: str) -> HttpResponse:
    """Makes the owner. A mistake in the form does not use the link up."""
    if not owner.link_is_open(secret):
        return render(request, "accounts/claim_closed.html", status=404)
    form = SignupForm(request.POST or None)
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
