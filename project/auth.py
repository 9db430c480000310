"""The sign-in backend and allauth's adapters, which need the shop's name and the messenger."""

from datetime import timedelta
from typing import Any

from allauth.account import app_settings
from allauth.account.adapter import DefaultAccountAdapter
from allauth.account.auth_backends import AuthenticationBackend
from allauth.mfa.adapter import DefaultMFAAdapter
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts import mail
from accounts.models import Mail, Member
from accounts.services import release_email, verify_email
from core.http import absolute_url, showing_refusals
from core.text import fold
from messenger.conversations.unread import UNREAD_SQL
from shop.storefront.queries import shop_details


class MemberBackend(AuthenticationBackend):  # type: ignore[misc]
    """Loads a session's member and the header's unread count in one query."""

    def get_user(self, user_id: int) -> Member | None:
        sql = f"SELECT *, {UNREAD_SQL} AS unread_on_arrival FROM accounts_member WHERE id = %s"
        return next(filter(self.user_can_authenticate, Member.objects.raw(sql, [user_id])), None)


# A link that is sent must leave its reader time to open it.
TIME_TO_READ = timedelta(hours=1)


class AccountAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    """Sends allauth's mail through our queue, without anything that a visitor typed."""

    error_messages = {
        **DefaultAccountAdapter.error_messages,
        "too_many_login_attempts": _("Too many failed attempts. Try again in 5 minutes."),
    }

    def save_user(self, request: HttpRequest, user: Member, form: Any, commit: bool = True) -> Any:
        user.is_confirmed = False
        release_email(form.cleaned_data["email"])
        return super().save_user(request, user, form, commit)

    def set_password(self, user: Member, password: str) -> None:
        user.set_password(password)
        user.save(update_fields=["password"])

    def confirm_email(self, request: HttpRequest, email_address: Any) -> bool:
        if is_verified := verify_email(email_address):
            messages.success(request, _("%s is confirmed.") % email_address.email)
        else:
            messages.error(request, _("This address can no longer be confirmed for this account."))
        return is_verified

    def _get_login_attempts_cache_key(self, request: HttpRequest, **credentials: str) -> str:
        """allauth's key includes the Host header, so each made-up port would allow more guesses.

        So would each accent, since MySQL treats "ánn" as "ann".
        """
        return fold(credentials.get("email", credentials.get("username", "")))

    def send_confirmation_mail(
        self, request: HttpRequest, emailconfirmation: Any, signup: bool
    ) -> None:
        email = emailconfirmation.email_address.email
        link = absolute_url(reverse("account_confirm_email", args=[emailconfirmation.key]))
        lasts = timedelta(days=app_settings.EMAIL_CONFIRMATION_EXPIRE_DAYS)
        with showing_refusals(request):
            mail.count_link_request(request, mail.CONFIRMATION, email)
            template = "account/email/email_confirmation"
            queued = self._queue(template, email, {"link": link}, mail.CONFIRMATION, lasts)
            if signup:
                words = _("Confirm your address with the link in our mail.")
                messages.info(request, f"{words} {mail.describe_mail(queued)}")

    def get_reset_password_from_key_url(self, key: str) -> str:
        """Not from the request, whose Host header is the visitor's to choose."""
        uid, token = key.split("-", 1)
        return absolute_url(reverse("account_reset_password_from_key", args=[uid, token]))

    def send_mail(self, template_prefix: str, email: str, context: dict[str, Any]) -> None:
        """Only the answers to a request for a reset come here: the link, or "no such account"."""
        lasts = timedelta(seconds=settings.PASSWORD_RESET_TIMEOUT)
        self._queue(template_prefix, email, context, mail.RESET, lasts)

    def send_notification_mail(
        self, template_prefix: str, user: Member, context: Any = None, email: str | None = None
    ) -> None:
        if (email := email or user.email) and mail.may_notify(template_prefix, email):
            self._queue(template_prefix, email, {"timestamp": timezone.now()})

    def format_email_subject(self, subject: str) -> str:
        return f"[{shop_details().name}] {subject}"

    def _queue(
        self,
        template: str,
        email: str,
        context: dict[str, Any],
        kind: str = "",
        link_lasts: timedelta | None = None,
    ) -> Mail:
        shop = shop_details()
        common = {"shop": shop, "site_url": absolute_url("")}
        message = self.render_mail(template, email, context | common)
        return mail.queue_mail(
            to=email,
            subject=message.subject,
            body=message.body,
            sender_name=shop.name,
            headers={"Auto-Submitted": "auto-generated"},
            kind=kind,
            expires_in=link_lasts - TIME_TO_READ if link_lasts else None,
        )


class TwoFactorAdapter(DefaultMFAAdapter):  # type: ignore[misc]
    def get_totp_issuer(self) -> str:
        return shop_details().name
