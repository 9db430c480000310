"""The set-up page. It is for owners, and asks for their password again."""

from email.utils import formataddr, parseaddr
from typing import Any

from allauth.account.decorators import reauthentication_required
from django.conf import settings
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.core.mail import EmailMessage
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path, reverse
from django.utils.decorators import method_decorator
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_post_parameters

from accounts import mail
from accounts.auth import MemberRequest
from core import stored_settings, time_zone
from core.admin import NoEditing, admin_page
from core.stored_settings import MAIL, STRIPE, StoredSetting
from project.setup.forms import MailForm, StripeForm, TimeZoneForm
from shop.storefront.queries import shop_details, site_url, stripe_keys

FORMS: dict[str, Any] = {MAIL: MailForm, STRIPE: StripeForm, "zone": TimeZoneForm}


@admin.register(StoredSetting)
class SetupAdmin(NoEditing, admin.ModelAdmin[Any]):
    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_superuser

    def get_urls(self) -> list[URLPattern]:
        return [
            path("", self.admin_site.admin_view(self.page), name="core_storedsetting_changelist")
        ]

    @method_decorator(sensitive_post_parameters())
    def page(self, request: MemberRequest) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        response: HttpResponse = reauthentication_required(self._page)(request)
        return response

    def _page(self, request: MemberRequest) -> HttpResponse:
        is_fixed = {
            MAIL: mail.is_set_by_environment(),
            STRIPE: bool(settings.STRIPE_SECRET_KEY),
            "zone": time_zone.is_fixed(),
        }
        part, action = request.POST.get("part"), request.POST.get("action")
        forms = {
            name: form(request.POST if name == part else None)
            for name, form in FORMS.items()
            if not is_fixed[name]
        }
        if part in forms and (action == "remove" or forms[part].is_valid()):
            stored_settings.write(part, {}) if action == "remove" else forms[part].save()
            self.log_change(request, StoredSetting(name=part), "Changed the set-up.")
            messages.success(request, _("Saved."))
        elif not (part == MAIL and is_fixed[MAIL]):
            return _render(request, forms)
        if action == "test":
            _send_test(request)
        return redirect(request.path)


def _render(request: HttpRequest, forms: dict[str, Any]) -> HttpResponse:
    key = stripe_keys().secret_key
    return admin_page(
        request,
        "project/setup.html",
        title=_("Mail, Stripe and time zone"),
        forms=forms,
        has_mail_server=mail.has_mail_server(),
        stripe_mode=key and ("test" if "_test_" in key[:8] else "live"),
        webhook_url=site_url(request, reverse("shop:stripe_webhook")),
        zone=settings.TIME_ZONE,
        has_unreadable=any(map(stored_settings.is_unreadable, (MAIL, STRIPE))),
    )


def _send_test(request: MemberRequest) -> None:
    """At once rather than through the queue, so that the server's answer can be shown."""
    if not (to := request.user.email):
        messages.error(request, _("Your account has no email address to send a test to."))
        return
    name, address = parseaddr(mail.sender_address())
    shop = shop_details().name
    test = EmailMessage(
        _("A test from %s") % shop,
        _("The shop can send mail."),
        formataddr((name or shop, address)),
        [to],
    )
    try:
        mail.mail_connection().send_messages([test])
    except (OSError, ValueError) as error:
        messages.error(request, _("The test was not sent: %s") % str(error)[: mail.MAX_ERROR])
    else:
        messages.success(request, _("The server has accepted a test mail to %s.") % to)
