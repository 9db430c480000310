"""Our changes to allauth's two-factor pages, and the middleware that sends staff to them."""

from collections.abc import Callable
from typing import Any

from allauth.mfa.base import views as base
from allauth.mfa.models import Authenticator
from allauth.mfa.totp import views as totp
from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache

from accounts import sessions
from accounts.auth import MemberRequest, signed_in
from accounts.services import require_confirmed
from core.http import showing_refusals

STAFF_PAGES = ("/admin/", "/analytics/")


class ActivateView(totp.ActivateTOTPView):  # type: ignore[misc]
    def form_valid(self, form: forms.Form) -> HttpResponse:
        response: HttpResponse = super().form_valid(form)
        member = self.request.user
        # MySQL does not enforce allauth's one app for each member.
        apps = Authenticator.objects.filter(user=member, type=Authenticator.Type.TOTP)
        apps.filter(pk__lt=apps.latest("pk").pk).delete()
        # The other sessions were opened with the password alone.
        for session in sessions.sessions_of(member):
            if session.key != self.request.session.session_key:
                sessions.end_session(member, session.id)
        return response


@login_required
@never_cache
def activate(request: MemberRequest) -> HttpResponse:
    with showing_refusals(request):
        # Otherwise someone who signs up with another's address could lock its owner out.
        require_confirmed(request.user)
        response: HttpResponse = ActivateView.as_view()(request)
        return response
    return redirect("accounts:account")


def authenticate(request: HttpRequest) -> HttpResponse:
    if request.method == "POST" and "code" not in request.POST:
        return redirect("account_login")  # allauth would take it for a security key, and fail.
    response: HttpResponse = base.authenticate(request)
    return response


class StaffTwoFactorMiddleware:
    """Redirects staff who lack it. It is `Member.has_perm` that withholds their permissions."""

    def __init__(self, get_response: Callable[[HttpRequest], Any]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> Any:
        return self.get_response(request)

    def process_view(self, request: HttpRequest, *view: Any) -> HttpResponse | None:
        member = signed_in(request) if request.path.startswith(STAFF_PAGES) else None
        if member and member.lacks_two_factor:
            messages.error(request, _("Staff need two-factor sign-in. Turn it on to continue."))
            return redirect("mfa_index")
        return None
