"""The forms for profiles and tokens, and our changes to allauth's forms."""

import secrets
from typing import Any

from allauth.account import forms as allauth
from allauth.core import context, ratelimit
from django import forms
from django.db import transaction
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext, ngettext
from django.utils.translation import gettext_lazy as _

from accounts import mail, queries, scopes, services, sessions, tokens
from accounts.models import MAX_TOKEN_NAME, Member
from core.forms import ChangesOnly, LinesField
from core.text import fold


class ProfileForm(ChangesOnly, forms.ModelForm[Member]):
    class Meta:
        model = Member
        fields = ["name", "bio", "is_private"]
        field_classes = {"bio": LinesField}
        widgets = {
            "name": forms.TextInput({"dir": "auto"}),
            "bio": forms.Textarea({"rows": 3, "dir": "auto"}),
        }


class SignupForm(allauth.SignupForm):  # type: ignore[misc]
    def validate_unique_email(self, value: str) -> str:
        if queries.is_email_taken(value):
            message = gettext(
                "A member already has this address. If it is yours, "
                '<a href="{}">reset the password</a>, even if somebody else signed up with it.'
            )
            raise forms.ValidationError(format_html(message, reverse("account_reset_password")))
        return value


class ChangeEmailForm(forms.Form):
    email = forms.EmailField(
        label=_("New email address"),
        max_length=254,
        widget=forms.EmailInput({"autocomplete": "email"}),
    )

    def clean_email(self) -> str:
        return str(self.cleaned_data["email"]).lower()


class RequestResetForm(allauth.ResetPasswordForm):  # type: ignore[misc]
    users: list[Member]

    def clean_email(self) -> str:
        email = str(super().clean_email()).lower()
        # allauth also finds those for whom it is only pending.
        self.users = [member for member in self.users if member.email.lower() == email]
        return email

    def save(self, request: HttpRequest, **kwargs: Any) -> str:
        mail.count_link_request(request, mail.RESET, self.cleaned_data["email"])
        return str(super().save(request, **kwargs))


class NewPassword(allauth.PasswordVerificationMixin):  # type: ignore[misc]
    """Revokes the tokens, which an intruder may have made, unless asked to keep them."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if count := tokens.tokens_of(self.user).count() if self.user else 0:
            self.fields["keep_tokens"] = forms.BooleanField(
                label=ngettext("Keep my API token", "Keep my %(count)d API tokens", count)
                % {"count": count},
                help_text=ngettext(
                    "Otherwise it is revoked, so that whoever holds it cannot act as you.",
                    "Otherwise they are revoked, so that whoever holds one cannot act as you.",
                    count,
                ),
                required=False,
            )

    @transaction.atomic
    def save(self) -> None:
        super().save()
        keep_tokens = self.cleaned_data.get("keep_tokens", False)
        sessions.after_new_password(self.user, keep_tokens=keep_tokens)


class ChangePasswordForm(NewPassword, allauth.ChangePasswordForm):  # type: ignore[misc]
    pass


class ResetPasswordForm(NewPassword, allauth.ResetPasswordKeyForm):  # type: ignore[misc]
    def save(self) -> None:
        super().save()
        # The link came by mail, and stops working if the address changes.
        if (address := services.current_address(self.user)) and not address.verified:
            services.verify_email(address)
        # allauth forgets only the wrong guesses that were made with the address.
        for login in (self.user.username, self.user.email):
            ratelimit.clear(context.request, action="login_failed", key=fold(login))


LEVELS = [("", _("No access")), (scopes.READ, _("Read")), (scopes.WRITE, _("Read and write"))]
AS_STAFF = [("", _("Not included")), (scopes.STAFF, _("Included"))]
LIFETIMES = [
    (7, _("In a week")),
    (30, _("In 30 days")),
    (90, _("In 90 days")),
    (365, _("In a year")),
    ("", _("Never")),
]


class TokenForm(forms.Form):
    key = forms.CharField(
        widget=forms.HiddenInput, initial=secrets.token_urlsafe, max_length=64, required=False
    )
    name = forms.CharField(
        label=_("Name"),
        max_length=MAX_TOKEN_NAME,
        help_text=_("What will use it, so that you know it later."),
        widget=forms.TextInput({"dir": "auto", "autocomplete": "off"}),
    )
    days = forms.TypedChoiceField(
        label=_("Expires"),
        choices=LIFETIMES,
        coerce=int,
        empty_value=None,
        required=False,
        initial=90,
    )

    def __init__(self, member: Member, data: Any = None) -> None:
        super().__init__(data)
        for area, label in scopes.AREAS.items():
            self.fields[area] = forms.ChoiceField(label=label, choices=LEVELS, required=False)
        if member.is_staff:
            self.fields[scopes.STAFF] = forms.ChoiceField(
                label=_("Your staff permissions, in those areas"), choices=AS_STAFF, required=False
            )

    def clean(self) -> None:
        if not any(map(self.cleaned_data.get, scopes.AREAS)):
            raise forms.ValidationError(_("Give the token access to something."))

    def chosen_scopes(self) -> list[str]:
        levels = {area: self.cleaned_data[area] for area in scopes.AREAS}
        as_staff = self.cleaned_data.get(scopes.STAFF)
        if set(levels.values()) == {scopes.WRITE} and as_staff != "":
            return [scopes.ALL]
        chosen = [f"{area}:{level}" for area, level in levels.items() if level]
        return [*chosen, scopes.STAFF] if as_staff else chosen
