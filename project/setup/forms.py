"""Each form saves one part of the set-up. None shows a secret again."""

from typing import Any
from urllib.parse import quote
from zoneinfo import available_timezones

from django import forms
from django.conf import settings
from django.core.validators import RegexValidator
from django.utils.translation import gettext_lazy as _

from accounts import mail
from core import stored_settings, time_zone
from core.db import atomic_write
from project.environment import mail_server


def _secret(label: Any, start: str = "", hint: Any = "") -> forms.CharField:
    checks = [RegexValidator(rf"^({start})[!-~]+\Z", hint)] if start else []
    widget = forms.PasswordInput({"autocomplete": "new-password"})
    return forms.CharField(
        label=label,
        max_length=1000,
        required=bool(start),
        strip=bool(start),
        validators=checks,
        widget=widget,
        help_text=hint,
    )


class MailForm(forms.Form):
    host = forms.RegexField(
        r"^[A-Za-z0-9.-]+\Z",
        label=_("Server"),
        max_length=253,
        strip=True,
        error_messages={"invalid": _("Give only its name, such as smtp.example.org.")},
    )
    port = forms.IntegerField(
        label=_("Port"),
        initial=587,
        min_value=1,
        max_value=65535,
        help_text=_("Usually 587 or 465. A password leaves this machine only encrypted."),
    )
    username = forms.CharField(label=_("User name"), max_length=254, required=False)
    password = _secret(_("Password"))
    sender = forms.EmailField(
        label=_("Send from"),
        max_length=254,
        help_text=_("An address that this server may send for."),
    )

    def __init__(self, data: Any) -> None:
        stored = stored_settings.read(stored_settings.MAIL)
        self._old = stored.get("options", {})
        shown = {name: value for name, value in self._old.items() if name != "password"}
        super().__init__(data, initial=shown | {"sender": stored.get("sender")})
        if self._old.get("password"):
            self.fields["password"].help_text = _("One is stored. Leave this empty to keep it.")

    def clean(self) -> None:
        data = self.cleaned_data
        if self.errors or data["password"] or not data["username"]:
            return
        # Otherwise the stored password could be read, by having it sent to another server.
        if all(data[name] == self._old.get(name) for name in ("host", "port", "username")):
            data["password"] = self._old["password"]
        else:
            self.add_error("password", _("Type the password for this server."))

    @atomic_write
    def save(self) -> None:
        data = self.cleaned_data
        login = f"{quote(data['username'], '')}:x@" if data["username"] else ""
        tls = mail_server(f"smtp://{login}{data['host']}:{data['port']}")
        options = {name: data[name] for name in ("host", "port", "username", "password")}
        options |= {"use_tls": tls["EMAIL_USE_TLS"], "use_ssl": tls["EMAIL_USE_SSL"]}
        stored_settings.write(stored_settings.MAIL, {"options": options, "sender": data["sender"]})
        mail.retry_waiting_mail()


class StripeForm(forms.Form):
    secret_key = _secret(_("Secret key"), "sk_|rk_", _("It starts with sk_ or rk_."))
    webhook_secret = _secret(
        _("The webhook’s signing secret"), "whsec_", _("It starts with whsec_.")
    )

    def save(self) -> None:
        stored_settings.write(stored_settings.STRIPE, self.cleaned_data)


def _zones() -> list[tuple[str, str]]:
    return [
        (name, name.replace("_", " "))
        for name in sorted({*available_timezones(), settings.TIME_ZONE} - {"localtime"})
    ]


class TimeZoneForm(forms.Form):
    zone = forms.ChoiceField(
        label=_("Time zone"),
        choices=_zones,
        initial=lambda: settings.TIME_ZONE,
        help_text=_("It decides when a day ends, for takings, sale prices and reports."),
    )

    def save(self) -> None:
        time_zone.store(self.cleaned_data["zone"])
