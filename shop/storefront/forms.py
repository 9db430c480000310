"""The storefront's admin forms, and the picture and price fields that other forms use too."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any

from django import forms
from django.utils.html import format_html, format_html_join
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _

from core import images
from core.errors import Invalid
from core.forms import ChangesOnly
from core.uploads import Upload
from shop.storefront import themes
from shop.storefront.countries import country_choices
from shop.storefront.models import Page, Storefront
from shop.storefront.money import STORED_PLACES, currency_choices, smallest_amount
from shop.storefront.places import EVERYWHERE_ELSE, clean_region, standard_postcode
from shop.storefront.queries import shop_details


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


class PricesForm(forms.ModelForm[Any]):
    """Fits every amount of money to the shop's currency."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for field in self.fields.values():
            if getattr(field, "decimal_places", None) == STORED_PLACES:
                fit_to_currency(field, shop_details().currency)


def rate_countries() -> list[tuple[str, Any]]:
    return [("", "—"), (EVERYWHERE_ELSE, _("Everywhere else")), *country_choices()]


def clean_place(form: forms.BaseForm, country: str, **cleaners: Callable[[str, str], str]) -> None:
    """Cleans the fields whose meaning depends on the country."""
    for name, clean in cleaners.items():
        try:
            form.cleaned_data[name] = clean(country, form.cleaned_data.get(name, ""))
        except Invalid as problem:
            form.add_error(name, str(problem))


def _swatch(key: str) -> tuple[str, str]:
    shades = format_html_join(
        "",
        '<span style="background:{};color:{}" aria-hidden="true">'
        'Aa<i style="background:{}"></i></span>',
        ((each.paper, each.ink, each.accent) for each in themes.palettes(key)),
    )
    return key, format_html('<span class="swatch">{}</span>{}', shades, themes.THEMES[key].name)


class DetailsForm(ChangesOnly, forms.ModelForm[Storefront]):
    logo_upload = PictureField(_("Logo"))
    resets_accent = forms.BooleanField(label=_("Use the theme’s own colour"), required=False)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        fields: dict[str, Any] = self.fields
        if "currency" not in fields:  # The page is read-only.
            return
        fields["logo_upload"].show(self.instance.logo_picture)
        fields["theme"].widget = forms.RadioSelect({"class": "themes"}, map(_swatch, themes.THEMES))
        fields["accent"].widget = forms.ColorInput()
        # A colour input cannot be empty.
        self.initial["accent"] = (
            self.instance.accent or themes.palettes(self.instance.theme)[0].accent
        )
        if not self.instance.accent:
            fields["resets_accent"].widget = forms.HiddenInput()
        self._make_select("currency", currency_choices(self.instance.currency))
        self._make_select("country", [("", "—"), *country_choices()])
        for name in ("address", "pickup_note", "bank_details"):
            fields[name].widget.attrs["rows"] = 4

    def clean(self) -> None:
        super().clean()
        if country := self.cleaned_data.get("country"):
            clean_place(self, country, region=clean_region)
            if standard_postcode(country, self.cleaned_data.get("postcode", "")) is None:
                self.add_error("postcode", _("That is no postcode in the shop’s country."))

    def _make_select(self, name: str, choices: list[tuple[str, str]]) -> None:
        text = self.fields[name]
        self.fields[name] = forms.ChoiceField(
            choices=choices, label=text.label, required=text.required, help_text=text.help_text
        )


class PositionForm(ChangesOnly, forms.ModelForm[Any]):
    """One row of an ordered list."""


class PageForm(forms.ModelForm[Page]):
    picture = PictureField(_("Add a picture"))
    description = forms.CharField(
        label=_("What it shows"),
        max_length=200,
        required=False,
        help_text=_(
            "For those who cannot see it. The picture goes at the end of the text: "
            "move its line to where you want it."
        ),
    )
