"""The owner's page for requiring and resetting two-factor sign-in."""

from typing import Any

from allauth.account.decorators import reauthentication_required
from allauth.mfa.admin import Authenticator
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path
from django.utils.translation import gettext as _

from accounts.auth import MemberRequest
from accounts.models import Member, SignInPolicy, uses_two_factor
from accounts.two_factor import services
from core.admin import NoEditing, admin_page
from core.errors import Invalid
from core.http import showing_refusals

# allauth's page shows the secrets.
admin.site.unregister(Authenticator)


@admin.register(SignInPolicy)
class SignInPolicyAdmin(NoEditing, admin.ModelAdmin[Any]):
    """One page, for owners."""

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_superuser

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(self.page)
        return [path("", view, name="accounts_signinpolicy_changelist")]

    def page(self, request: MemberRequest) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        if request.method == "POST":
            with showing_refusals(request):
                reauthentication_required(self._change)(request)
            return redirect(request.path)
        staff = Member.objects.filter(is_staff=True, is_active=True).order_by("username")
        return admin_page(
            request,
            "accounts/two_factor/admin.html",
            title=_("Two-factor sign-in"),
            staff=staff.annotate(uses_two_factor=uses_two_factor()),
            is_required=services.is_two_factor_required(),
            is_on=services.has_two_factor(request.user),
        )

    def _change(self, request: MemberRequest) -> None:
        if request.POST.get("required") in ("yes", "no"):
            services.require_two_factor(request.user, request.POST["required"] == "yes")
            messages.success(request, _("Saved."))
        elif "username" in request.POST:
            username = request.POST["username"].strip().removeprefix("@")
            if not (member := Member.objects.filter(username=username).first()):
                raise Invalid(_("There is no member called %(username)s.") % {"username": username})
            services.reset_two_factor(member)
            self.log_change(request, member, "Turned off two-factor sign-in.")
            messages.success(request, _("%s can sign in with their password alone.") % username)
