from django import forms
from django.utils.translation import gettext_lazy as _

from accounts.moderation.models import MAX_NOTE, Reason
from core.forms import ChangesOnly
from messenger.models import Preferences


class PreferencesForm(ChangesOnly, forms.Form):
    accepts = forms.ChoiceField(
        label=_("Who may write to me"), choices=Preferences.Accepts, widget=forms.RadioSelect
    )
    mails_unread = forms.BooleanField(label=_("Email me about what stays unread"), required=False)


class ReportForm(forms.Form):
    reason = forms.ChoiceField(label=_("What is wrong?"), choices=Reason, widget=forms.RadioSelect)
    note = forms.CharField(
        label=_("Anything the moderators should know (optional)"),
        required=False,
        widget=forms.Textarea({"rows": 3, "dir": "auto", "maxlength": MAX_NOTE}),
    )

    def clean_note(self) -> str:
        """A browser counts a line break as one character, and sends two."""
        return str(self.cleaned_data["note"]).replace("\r\n", "\n")
