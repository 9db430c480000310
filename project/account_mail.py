import logging
from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from django.http import HttpRequest

from accounts import members
from accounts.models import Member
from core.text import fold
from shop.storefront import details

logger = logging.getLogger(__name__)


class AccountAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    def save_user(self, request: HttpRequest, user: Member, form: Any, commit: bool = True) -> Any:
        user.is_confirmed = False
        return super().save_user(request, user, form, commit)

    def confirm_email(self, request: HttpRequest, email_address: Any) -> bool:
        if is_confirmed := bool(super().confirm_email(request, email_address)):
            members.confirm(email_address.user)
        return is_confirmed

    def send_mail(self, template_prefix: str, email: str, context: dict[str, Any]) -> None:
        super().send_mail(template_prefix, email, {**context, "shop_name": details.current().name})

    def format_email_subject(self, subject: str) -> str:
        return f"[{details.current().name}] {subject}"

    def _get_login_attempts_cache_key(self, request: HttpRequest, **credentials: str) -> str:
        """allauth's own holds the Host header, so each made-up port would buy more guesses.

        So would each accent, since MySQL takes "ánn" for "ann".
        """
        return fold(credentials.get("email", credentials.get("username", "")))

    def send_confirmation_mail(
        self, request: HttpRequest, emailconfirmation: Any, signup: bool
    ) -> None:
        try:
            super().send_confirmation_mail(request, emailconfirmation, signup)
        except OSError:
            if not signup:
                raise
            # The account exists by now, and works unconfirmed.
            logger.exception("The mail server did not take a sign-up confirmation.")
