from allauth.account.decorators import reauthentication_required
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.decorators import login_required
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from accounts import tokens
from accounts.devices import signing_out
from accounts.devices.forms import TokenForm
from accounts.requests import MemberRequest
from accounts.sessions import SessionStore
from core.http import refusals_on


@login_required
@never_cache
def devices(request: MemberRequest) -> HttpResponse:
    assert isinstance(request.session, SessionStore)
    request.session.renew()
    key = request.session.session_key
    sessions = sorted(signing_out.sessions_of(request.user), key=lambda each: each.key != key)
    context = {"sessions": sessions, "this_key": key, "tokens": tokens.of(request.user)}
    return render(request, "accounts/devices.html", context)


@require_POST
@login_required
def revoke_session(request: MemberRequest, id: str) -> HttpResponse:
    signing_out.end_session(request.user, id)
    messages.success(request, _("That device is signed out."))
    return redirect("accounts:devices")


@require_POST
@login_required
def revoke_other_sessions(request: MemberRequest) -> HttpResponse:
    signing_out.end_all_sessions(request.user, but=request.session.session_key)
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
            secret = tokens.issue_own(request.user, name=name, scopes=scopes, days=days, key=key)
            return render(request, "accounts/token.html", {"secret": secret})
    return render(request, "accounts/new_token.html", {"form": form})


@require_POST
@login_required
def revoke_token(request: MemberRequest, pk: int) -> HttpResponse:
    tokens.revoke(request.user, pk)
    messages.success(request, _("That token has been revoked."))
    return redirect("accounts:devices")


@require_POST
@login_required
def revoke_all_tokens(request: MemberRequest) -> HttpResponse:
    tokens.revoke_all(request.user)
    messages.success(request, _("All your tokens have been revoked."))
    return redirect("accounts:devices")
