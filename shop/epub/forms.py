"""The admin's form for uploading an EPUB."""

from django import forms
from django.utils.translation import gettext_lazy as _

from core.uploads import Upload
from shop.epub.services import MAX_FREE


class EpubForm(forms.Form):
    file = forms.FileField(
        label=_("EPUB file"), widget=Upload({"accept": ".epub,application/epub+zip"})
    )
    free = forms.IntegerField(
        label=_("Free chapters"),
        required=False,
        min_value=0,
        max_value=MAX_FREE,
        help_text=_(
            "Counted from the first, title pages included. If you leave it empty, a first import "
            "is free through its first real chapter, and a later one keeps the book’s setting."
        ),
    )
