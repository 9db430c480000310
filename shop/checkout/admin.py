from decimal import Decimal
from typing import Any

from django import forms
from django.contrib import admin
from django.utils.translation import gettext_lazy as _

from shop.checkout.models import EVERYWHERE_ELSE, ShippingRate, TaxRate
from shop.storefront import details
from shop.storefront.countries import country_choices
from shop.storefront.money import rounded


def _countries() -> list[tuple[str, Any]]:
    return [("", "—"), (EVERYWHERE_ELSE, _("Everywhere else")), *country_choices()]


class RateForm(forms.ModelForm[Any]):
    country = forms.ChoiceField(label=_("Country"), choices=_countries)


class ShippingRateForm(RateForm):
    def clean(self) -> None:
        super().clean()
        currency = details.current().currency
        for name, value in list(self.cleaned_data.items()):
            if isinstance(value, Decimal) and value != rounded(value, currency):
                self.add_error(name, _("%(currency)s has no fractions.") % {"currency": currency})


@admin.register(ShippingRate)
class ShippingRateAdmin(admin.ModelAdmin[ShippingRate]):
    form = ShippingRateForm
    list_display = ["__str__", "first_book", "each_further_book", "free_from"]
    ordering = ["country"]


@admin.register(TaxRate)
class TaxRateAdmin(admin.ModelAdmin[TaxRate]):
    form = RateForm
    list_display = ["__str__", "percent", "ebook_percent"]
    ordering = ["country"]
