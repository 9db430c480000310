"""The filters of the browse page, and the owner's synonyms."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from shop.catalogue.models import EditionFormat
from shop.search.filters import HIGHEST_PRICE
from shop.search.models import Synonym
from shop.search.queries import find_books
from shop.search.readings import MAX_SYNONYM
from shop.search.relevance import is_written_so
from shop.search.words import search_words


class FilterForm(forms.Form):
    format = forms.ChoiceField(
        label=_("Format"), choices=[("", _("Any")), *EditionFormat.choices], required=False
    )
    min_price = forms.DecimalField(
        label=_("Lowest price"), min_value=0, max_value=HIGHEST_PRICE, required=False
    )
    max_price = forms.DecimalField(
        label=_("Highest price"), min_value=0, max_value=HIGHEST_PRICE, required=False
    )
    in_stock = forms.BooleanField(label=_("In stock"), required=False)

    def clean_in_stock(self) -> bool:
        """As the API reads it. To a checkbox, "0" is a tick."""
        return self.data.get("in_stock", "").lower() in ("on", "true", "yes", "1")


class SynonymForm(forms.ModelForm[Synonym]):
    def clean_text(self) -> Any:
        words = search_words(self.cleaned_data["text"])
        if len(words) > MAX_SYNONYM:
            raise forms.ValidationError(_("Give at most %d words.") % MAX_SYNONYM)
        for other in Synonym.objects.exclude(pk=self.instance.pk):
            if search_words(other.text) == words:
                raise forms.ValidationError(_("There is a synonym for it already: %s") % other)
        return self.cleaned_data["text"]

    def clean_meaning(self) -> Any:
        results = find_books(meaning := self.cleaned_data["meaning"])
        if results.corrected and results.count:
            raise forms.ValidationError(_("No book has these words. Try “%s”.") % results.guess)
        if not is_written_so(results.index, meaning):
            raise forms.ValidationError(
                _("No listed book has these words. Write a title, author or tag as the shop does.")
            )
        return meaning
