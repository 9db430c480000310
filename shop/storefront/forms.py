"""The storefront's admin forms, and the picture and price fields that other forms use too."""

from decimal import Decimal
from typing import Any

from django import forms
from django.utils.html import format_html
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _

from core import images
from core.errors import Invalid
from core.forms import ChangesOnly
from core.uploads import Upload
from shop.storefront.countries import country_choices
from shop.storefront.models import PolicyPage, Storefront
from shop.storefront.money import currency_choices, smallest_amount


class PictureField(forms.FileField):
    """Cleans to the resized picture, to False for "remove", or to None for "leave it"."""

    def __init__(self, label: Any) -> None:
        help_text = format_lazy(
            _("JPEG, PNG, WebP, AVIF, GIF, TIFF or BMP: up to {size} MB and {pixels} megapixels."),
            size=images.MAX_MEGABYTES,
            pixels=images.MAX_MEGAPIXELS,
        )
        widget = Upload({"accept": "image/*"})
        super().__init__(label=label, required=False, widget=widget, help_text=help_text)

    def show(self, picture: images.Picture | None) -> None:
        if picture:
            self.widget.present = format_html('<img src="{}" alt="{}">', picture.url, self.label)

    def to_python(self, data: Any) -> Any:
        if (upload := super().to_python(data)) is None:
            return None
        try:
            return images.resize(upload.read(images.MAX_BYTES + 1))
        except Invalid as problem:
            raise forms.ValidationError(str(problem)) from problem


def fit_to_currency(field: forms.Field, currency: str) -> None:
    """Makes a price field name the currency, and refuse what cannot be paid in it."""
    step = smallest_amount(currency)

    def check(price: Decimal) -> None:
        if step == 1 and price != price.to_integral_value():
            raise forms.ValidationError(_("Prices in %s are whole numbers.") % currency)

    field.label = f"{field.label} ({currency})"
    field.widget.attrs.update(step=step, min=0)
    field.validators = [*field.validators, check]


class DetailsForm(ChangesOnly, forms.ModelForm[Storefront]):
    logo_upload = PictureField(_("Logo"))

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        fields: dict[str, Any] = self.fields
        if "currency" not in fields:  # The page is read-only.
            return
        fields["logo_upload"].show(self.instance.logo_picture)
        self._make_select("currency", currency_choices(self.instance.currency))
        self._make_select("country", [("", "—"), *country_choices()])
        for name in ("address", "pickup_note", "bank_details"):
            fields[name].widget.attrs["rows"] = 4

    def _make_select(self, name: str, choices: list[tuple[str, str]]) -> None:
        text = self.fields[name]
        self.fields[name] = forms.ChoiceField(
            choices=choices, label=text.label, required=text.required, help_text=text.help_text
        )


class PositionForm(ChangesOnly, forms.ModelForm[PolicyPage]):
    """One row of the list of policy pages."""
