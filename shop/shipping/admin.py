"""The admin of shipping rates and zones."""

from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.admin.widgets import FilteredSelectMultiple
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from core.admin import AddsOnce
from core.text import tidy
from shop.shipping.models import ShippingRate, ShippingZone
from shop.storefront.countries import country_choices, country_name
from shop.storefront.forms import PricesForm, clean_place, rate_countries
from shop.storefront.places import clean_postcodes, clean_region


class ShippingRateForm(PricesForm):
    country = forms.ChoiceField(label=_("Country"), choices=rate_countries, required=False)

    def clean_service(self) -> str:
        return tidy(self.cleaned_data["service"])

    def clean(self) -> None:
        super().clean()
        step = {
            name: self.cleaned_data.get(name)
            for name in ("country", "zone", "service", "max_weight")
        }
        if self.errors:
            return
        if bool(step["country"]) == bool(step["zone"]):
            self.add_error("country", _("Choose either a country or a zone."))
        elif ShippingRate.objects.filter(**step).exclude(pk=self.instance.pk).exists():
            text = _("A rate for this place, service and weight already exists.")
            raise forms.ValidationError(text, "unique")


@admin.register(ShippingRate)
class ShippingRateAdmin(AddsOnce):
    form = ShippingRateForm
    list_display = ["__str__", "first_book", "each_further_book", "free_from"]
    list_select_related = ["zone"]
    ordering = ["zone__name", "country", "service", "max_weight"]
    save_as = True


class ShippingZoneForm(forms.ModelForm[ShippingZone]):
    countries = forms.MultipleChoiceField(
        label=_("Countries"),
        choices=country_choices,
        widget=FilteredSelectMultiple(_("countries"), is_stacked=False),
    )

    def clean(self) -> None:
        super().clean()
        if countries := self.cleaned_data.get("countries"):
            clean_place(self, " ".join(countries), region=clean_region, postcodes=clean_postcodes)


@admin.register(ShippingZone)
class ShippingZoneAdmin(AddsOnce):
    form = ShippingZoneForm
    list_display = ["name", "country_names", "region", "postcodes"]
    ordering = ["name"]

    @admin.display(description=_("countries"))
    def country_names(self, zone: ShippingZone) -> Any:
        return Truncator(", ".join(map(country_name, zone.countries))).chars(120)
