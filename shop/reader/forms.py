"""The form in which a browser reports its reader's place."""

from django import forms
from django.utils.translation import gettext as _

from core.errors import Invalid
from shop.reader.services import PlaceUpdate


class PlaceForm(forms.Form):
    paragraph = forms.IntegerField(min_value=1)
    ended = forms.BooleanField(required=False)
    read_at = forms.DateTimeField(required=False)
    text = forms.CharField(required=False, max_length=1000)
    tab = forms.SlugField(required=False, max_length=32)
    known_at = forms.DateTimeField(required=False)

    def to_update(self) -> PlaceUpdate:
        if not self.is_valid():
            raise Invalid(_("Check these fields: %(names)s.") % {"names": ", ".join(self.errors)})
        return PlaceUpdate(**self.cleaned_data)
