"""The forms that start and edit a club."""

from django import forms
from django.utils.translation import gettext_lazy as _

from core.forms import ChangesOnly
from messenger.clubs.services import MAX_DESCRIPTION, MAX_NAME


class ClubForm(forms.Form):
    """`services` checks the lengths, counting a line break as one character like the browser."""

    name = forms.CharField(
        label=_("Name"), widget=forms.TextInput({"dir": "auto", "maxlength": MAX_NAME})
    )
    description = forms.CharField(
        label=_("Description"),
        required=False,
        help_text=_("What you read, and who would feel at home. Anyone can see this."),
        widget=forms.Textarea({"dir": "auto", "rows": 5, "maxlength": MAX_DESCRIPTION}),
    )
    is_private = forms.BooleanField(required=False)


class ClubSettingsForm(ChangesOnly, ClubForm):
    pass
