"""The admin of shipping and tax rates."""

from django.contrib import admin

from core.admin import AddsOnce
from shop.checkout.forms import RateForm, ShippingRateForm
from shop.checkout.models import ShippingRate, TaxRate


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
