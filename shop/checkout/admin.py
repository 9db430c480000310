from typing import Any

from django import forms
from django.contrib import admin
from django.utils.translation import gettext_lazy as _

from core.admin import AddsOnce
from shop.checkout.models import EVERYWHERE_ELSE, ShippingRate, TaxRate
from shop.storefront import details
from shop.storefront.countries import country_choices
from shop.storefront.fields import fit_to_currency


def _countries() -> list[tuple[str, Any]]:
    return [("", "—"), (EVERYWHERE_ELSE, _("Everywhere else")), *country_choices()]


class RateForm(forms.ModelForm[Any]):
    country = forms.ChoiceField(label=_("Country"), choices=_countries)


class ShippingRateForm(RateForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for field in self.fields.values():
            if isinstance(field, forms.DecimalField):
                fit_to_currency(field, details.current().currency)


@admin.register(ShippingRate)
class ShippingRateAdmin(AddsOnce):
    form = ShippingRateForm
    list_display = ["__str__", "first_book", "each_further_book", "free_from"]
    ordering = ["country"]


@admin.register(TaxRate)
class TaxRateAdmin(AddsOnce):
    form = RateForm
    list_display = ["__str__", "percent", "ebook_percent"]
    ordering = ["country"]
