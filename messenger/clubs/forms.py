from django import forms
from django.utils.translation import gettext_lazy as _

from core.forms import ChangesOnly
from messenger.clubs.founding import MAX_DESCRIPTION, MAX_NAME


class ClubForm(forms.Form):
    """Lengths are checked by `founding`, which counts a line break as the browser does."""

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
