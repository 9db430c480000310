"""The forms for a tax rate, and for importing a table of them."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django import forms
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from core.errors import Invalid
from core.tables.reader import Table
from core.uploads import Upload
from shop.storefront.forms import clean_place, rate_countries
from shop.storefront.places import clean_postcodes, clean_region
from shop.tax import woocommerce
from shop.tax.models import TaxRate

GOODS = [_("Printed books"), _("E-books"), _("Other goods"), _("Shipping")]


class TaxRateForm(forms.ModelForm[TaxRate]):
    country = forms.ChoiceField(label=_("Country"), choices=rate_countries)

    def clean(self) -> None:
        super().clean()
        if country := self.cleaned_data.get("country"):
            clean_place(self, country, region=clean_region, postcodes=clean_postcodes)


class ImportForm(forms.Form):
    """Once it has a file, it also asks which of the file's tax classes is for what."""

    file = forms.FileField(
        label=_("File"),
        widget=Upload,
        help_text=_("A CSV file or workbook, as WooCommerce → Settings → Tax exports it."),
    )

    def clean_file(self) -> Any:
        upload = self.cleaned_data["file"]
        with TemporaryDirectory() as folder:
            with (path := Path(folder, "rates")).open("wb") as copy:
                copy.writelines(upload.chunks())
            try:
                self.rules = woocommerce.read_rules(
                    Table(path, woocommerce.COLUMNS, name=upload.name)
                )
            except Invalid as problem:
                raise forms.ValidationError(str(problem)) from problem
        return upload

    def classes_form(self) -> forms.Form:
        found = sorted(
            {rule.tax_class for rule in self.rules}, key=lambda c: (c != woocommerce.STANDARD, c)
        )
        choices = [*((name, capfirst(name)) for name in found), ("", _("Leave as it is"))]
        chosen = {name: self.data.get(name, found[0]) for name in TaxRate.PERCENTS}
        form = forms.Form(
            {name: c if c in ("", *found) else found[0] for name, c in chosen.items()}
        )
        for name, label in zip(TaxRate.PERCENTS, GOODS, strict=True):
            form.fields[name] = forms.ChoiceField(label=label, choices=choices, required=False)
        form.full_clean()
        return form
