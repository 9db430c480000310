"""The form that uploads a library."""

from django import forms
from django.utils.translation import gettext_lazy as _

from social.imports.models import MAX_BYTES, MAX_ROWS
from social.shelves.models import Audience


class UploadForm(forms.Form):
    file = forms.FileField(
        label=_("Your export"),
        widget=forms.FileInput({"accept": ".csv,.tsv,.txt,text/csv"}),
        help_text=_("A CSV file of up to %(size)d MB and %(rows)s books.")
        % {"size": MAX_BYTES // 2**20, "rows": f"{MAX_ROWS:,}"},
    )
    audience = forms.ChoiceField(
        label=_("Who sees these books"),
        choices=Audience.choices,
        initial=Audience.ONLY_ME,
        help_text=_(
            "Books that are already on your shelves can become more private, "
            "but never more public. You can change this later."
        ),
    )
    with_reviews = forms.BooleanField(
        label=_("Import my reviews too"), required=False, initial=True
    )
