"""The admin's page that asks for an exchange rate, shows the new prices, and then sets them."""

from decimal import Decimal
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from core.admin import admin_page, require_permissions
from core.http import refusals_on
from shop.checkout.models import ShippingRate
from shop.storefront import currency
from shop.storefront.models import Storefront
from shop.storefront.money import currency_choices

PERMISSIONS = ["shop.change_storefront", "shop.change_book", "shop.change_shippingrate"]


class RateForm(forms.Form):
    old = forms.CharField(max_length=3, widget=forms.HiddenInput)
    new = forms.ChoiceField(choices=currency_choices, widget=forms.HiddenInput)
    rate = forms.DecimalField(min_value=Decimal("1e-8"), max_digits=16, decimal_places=8)


def change_currency(request: HttpRequest) -> HttpResponse:
    require_permissions(request, *PERMISSIONS)
    old, new = Storefront.load().currency, request.GET.get("new", "")
    if new == old:
        messages.info(request, _("The shop's prices are in %s.") % new)
    if new == old or new not in dict(currency_choices()):
        return redirect("admin:shop_storefront_changelist")
    asked = request.POST or (request.GET if "rate" in request.GET else None)
    form = RateForm(asked, initial={"old": old, "new": new})
    form.fields["rate"].label = _("1 %(old)s in %(new)s") % {"old": old, "new": new}
    form.fields["rate"].help_text = _("Give 1 if your prices were meant in %s all along.") % new
    shown: dict[str, Any] = {}
    if form.is_valid():
        conversion = currency.Conversion(**form.cleaned_data)
        with refusals_on(form):
            if request.method == "POST":
                currency.convert(conversion)
                messages.success(request, _("The shop's prices are now in %s.") % conversion.new)
                return redirect("admin:shop_storefront_changelist")
            shown = _preview(conversion)
    title = _("Change the currency from %(old)s to %(new)s") % {"old": old, "new": new}
    return admin_page(request, "desk/currency.html", title=title, form=form, **shown)


def _preview(conversion: currency.Conversion) -> dict[str, Any]:
    rates = list(ShippingRate.objects.order_by("country"))
    return {
        "conversion": conversion,
        "book_count": currency.priced_books().count(),
        "books": conversion.of_rows(currency.sample_books(), currency.BOOK_AMOUNTS),
        "shipping": conversion.of_rows(rates, currency.SHIPPING_AMOUNTS),
    }
