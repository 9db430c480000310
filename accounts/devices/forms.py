import secrets
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from accounts import scopes
from accounts.models import MAX_TOKEN_NAME, Member

LEVELS = [("", _("No access")), (scopes.READ, _("Read")), (scopes.WRITE, _("Read and write"))]
AS_STAFF = [("", _("Left out")), (scopes.STAFF, _("Included"))]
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
                label=_("Your rights as staff, in those areas"), choices=AS_STAFF, required=False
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
