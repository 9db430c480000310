"""The pages for signing in, Settings, email addresses, devices, tokens and the owner's link."""

from typing import Any

from allauth.account.decorators import reauthentication_required
from allauth.account.utils import complete_signup
from allauth.account.views import ConfirmEmailView, LoginView, PasswordResetView
from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.decorators import login_required
from django.core.exceptions import NON_FIELD_ERRORS
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from accounts import api_limits, mail, owner, queries, services, sessions, tokens
from accounts.auth import MemberRequest
from accounts.forms import ChangeEmailForm, ProfileForm, SignupForm, TokenForm
from accounts.models import Member
from accounts.sessions import SessionStore
from accounts.two_factor.services import has_two_factor
from core.errors import Forbidden
from core.http import refusals_on, refused_with, showing_refusals
from core.redis.rate_limit import PERIODS, RateLimited

# The longer of the two windows of "login_failed" in ACCOUNT_RATE_LIMITS.
LOCKED_OUT_SECONDS = 300
RESET_ASKED_FOR = "reset_asked_for"  # In the session.
PERIOD_NAMES = {
    PERIODS["minute"]: gettext_lazy("a minute"),
    PERIODS["hour"]: gettext_lazy("an hour"),
    PERIODS["day"]: gettext_lazy("a day"),
}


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
        services.change_profile(request.user, form.changes)
        messages.success(request, _("Your profile is saved."))
        return redirect("accounts:account")
    context = {"form": form, "uses_two_factor": has_two_factor(request.user)}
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
        queries.pending_addresses(member).filter(email=request.POST.get("email")).delete()
        return redirect("account_email")
    elif "action_send" in request.POST:
        if address := queries.pending_addresses(member).first():
            with showing_refusals(request):
                _change_email(request, address.email)
        elif (address := services.current_address(member)) and not address.verified:
            address.send_confirmation(request)
        return redirect("account_email")
    return render(request, "account/email_change.html", {"form": form, **_address_state(member)})


@reauthentication_required  # type: ignore[untyped-decorator]
def _change_email(request: MemberRequest, email: str) -> None:
    services.request_email_change(request.user, email).send_confirmation(request)


def _address_state(member: Member) -> dict[str, Any]:
    """Which address waits for its link to be opened, and what has become of that link."""
    pending, current = queries.pending_addresses(member).first(), services.current_address(member)
    waiting = pending or (current if current and not current.verified else None)
    state = _mail_state(waiting.email if waiting else "", mail.CONFIRMATION)
    return {"unverified": waiting, "is_pending": bool(pending), **state}


def _mail_state(email: str, kind: str) -> dict[str, Any]:
    latest = mail.latest_mail(email, kind) if email else None
    return {
        "mail_state": mail.describe_mail(latest) if latest else "",
        "mail_is_stuck": bool(mail.why_mail_is_blocked() or (latest and latest.error)),
    }


@never_cache
@sensitive_post_parameters("password1")
def claim(request: HttpRequest, secret: str) -> HttpResponse:
    """Makes the owner. A mistake in the form does not use the link up."""
    if not owner.is_link_valid(secret):
        return render(request, "accounts/claim_closed.html", status=404)
    form = SignupForm(request.POST or None)
    if not form.is_valid():
        return render(request, "accounts/claim.html", {"form": form})
    try:
        owner.redeem_link(secret)
    except Forbidden:
        return render(request, "accounts/claim_closed.html", status=404)
    member = form.save(request)
    owner.appoint_owner(member)
    response: HttpResponse = complete_signup(request, member, "none", reverse("admin:index"))
    return response


@login_required
@never_cache
def devices(request: MemberRequest) -> HttpResponse:
    assert isinstance(request.session, SessionStore)
    request.session.renew()
    key = request.session.session_key
    listed = sorted(sessions.sessions_of(request.user), key=lambda each: each.key != key)
    context = {"sessions": listed, "this_key": key, "tokens": tokens.tokens_of(request.user)}
    return render(request, "accounts/devices.html", context)


@require_POST
@login_required
def revoke_session(request: MemberRequest, id: str) -> HttpResponse:
    sessions.end_session(request.user, id)
    messages.success(request, _("That device is signed out."))
    return redirect("accounts:devices")


@require_POST
@login_required
def revoke_other_sessions(request: MemberRequest) -> HttpResponse:
    sessions.end_all_sessions(request.user, but=request.session.session_key)
    update_session_auth_hash(request, request.user)
    messages.success(request, _("Every other device is signed out."))
    return redirect("accounts:devices")


@login_required
@never_cache
@reauthentication_required  # type: ignore[untyped-decorator]
def issue_token(request: MemberRequest) -> HttpResponse:
    form = TokenForm(request.user, request.POST if request.method == "POST" else None)
    if form.is_valid():
        name, days, key = (form.cleaned_data[field] for field in ("name", "days", "key"))
        with refusals_on(form):
            scopes = form.chosen_scopes()
            secret = tokens.issue_own_token(
                request.user, name=name, scopes=scopes, days=days, key=key
            )
            return render(request, "accounts/token.html", {"secret": secret})
    return render(request, "accounts/new_token.html", {"form": form})


@require_POST
@login_required
def revoke_token(request: MemberRequest, pk: int) -> HttpResponse:
    tokens.revoke_token(request.user, pk)
    messages.success(request, _("That token has been revoked."))
    return redirect("accounts:devices")


@require_POST
@login_required
def revoke_all_tokens(request: MemberRequest) -> HttpResponse:
    tokens.revoke_all_tokens(request.user)
    messages.success(request, _("All your tokens have been revoked."))
    return redirect("accounts:devices")


@login_required
def api_usage_page(request: MemberRequest) -> HttpResponse:
    days = [day for day in api_limits.usage_by_day(request.user) if day.calls]
    context = {
        "days": days,
        "most": max((day.calls for day in days), default=0),
        "days_shown": api_limits.USAGE_DAYS,
        "limit": settings.API_RATE.calls,
        "every": PERIOD_NAMES[settings.API_RATE.seconds],
    }
    return render(request, "accounts/api_usage.html", context)
