"""The checkout form."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from core.forms import LinesField
from core.text import tidy, tidy_lines
from shop.checkout.bill import Choices
from shop.checkout.queries import CheckoutOptions
from shop.discounts.models import clean_code
from shop.orders.addresses import Address
from shop.orders.models import Delivery, Payment
from shop.storefront.countries import country_choices
from shop.tax.models import TaxRate
from shop.tax.queries import WHOLE_COUNTRY

CONTACT_FIELDS = ["name", "email", "phone"]
ADDRESS_FIELDS = ["country", "street", "city", "region", "postcode"]
LABELS = dict([*Delivery.choices, *Payment.choices])


def _text(label: Any, max_length: int, autocomplete: str, *, required: bool = False) -> forms.Field:
    widget = forms.TextInput({"autocomplete": autocomplete, "dir": "auto"})
    return forms.CharField(label=label, max_length=max_length, required=required, widget=widget)


class ChoicesForm(forms.Form):
    name = _text(_("Name"), 200, "name", required=True)
    email = forms.EmailField(
        label=_("Email"),
        max_length=254,
        widget=forms.EmailInput({"autocomplete": "email"}),
        help_text=_("For your receipt, and news of this order."),
    )
    phone = _text(_("Phone (optional)"), 40, "tel")
    delivery = forms.ChoiceField(label=_("Delivery"), widget=forms.RadioSelect)
    country = forms.ChoiceField(
        label=_("Country"), required=False, widget=forms.Select({"autocomplete": "country"})
    )
    street = LinesField(
        label=_("Street and number"),
        max_length=300,
        required=False,
        widget=forms.Textarea({"rows": 2, "autocomplete": "street-address", "dir": "auto"}),
    )
    city = _text(_("Town or city"), 100, "address-level2")
    region = _text(_("State or province"), 100, "address-level1")
    postcode = _text(_("Postcode"), 20, "postal-code")
    payment = forms.ChoiceField(label=_("Payment"), widget=forms.RadioSelect)
    code = _text(_("Discount code (optional)"), 100, "off")
    note = LinesField(
        label=_("A note for the shop (optional)"),
        max_length=1000,
        required=False,
        widget=forms.Textarea({"rows": 2, "dir": "auto"}),
    )

    def __init__(self, options: CheckoutOptions, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.options = options
        self.is_download = options.deliveries == [Delivery.DOWNLOAD]
        countries = country_choices() if self.is_download else options.countries
        if self.is_download:
            self.fields["country"].required = TaxRate.objects.exists()
            self.fields["country"].label = _("The country that you live in")
            self.fields["country"].help_text = _("It decides the tax on e-books.")
        offered: dict[str, list[tuple[str, Any]]] = {
            "delivery": [(way.value, way.label) for way in options.deliveries],
            "payment": [(way.value, way.label) for way in options.payments],
            "country": [("", "—")] * (len(countries) != 1) + countries,
        }
        for name, choices in offered.items():
            field = self.fields[name]
            assert isinstance(field, forms.ChoiceField)
            field.choices = choices
            if self.initial.get(name) not in dict(choices):
                self.initial[name] = choices[0][0] if choices else ""
            if label := LABELS.get(self.data.get(name, "")):
                text = _("The shop no longer offers “%(choice)s”. Please choose again.")
                field.error_messages["invalid_choice"] = text % {"choice": label}
        self.fields["country"].error_messages["invalid_choice"] = _(
            "The shop does not ship to this country."
        )

    @property
    def contact_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in CONTACT_FIELDS]

    @property
    def address_fields(self) -> list[forms.BoundField]:
        if self.is_download:
            asks_postcode = TaxRate.objects.exclude(WHOLE_COUNTRY).exists()
            asks_region = "region" in self.errors or bool(self["region"].value())
            return [
                self["country"],
                *[self["postcode"]] * asks_postcode,
                *[self["region"]] * asks_region,
            ]
        ships = Delivery.SHIPPING in self.options.deliveries
        return [self[name] for name in ADDRESS_FIELDS if ships]

    def clean_name(self) -> str:
        if name := tidy(self.cleaned_data["name"]):
            return name
        raise forms.ValidationError(self.fields["name"].error_messages["required"])

    def clean(self) -> None:
        if len(self.cleaned_data) == len(self.fields):
            for field, problem in self.options.problems(self.choices()).items():
                self.add_error(field, problem)

    def choices(self) -> Choices:
        data = self.cleaned_data
        return Choices(
            delivery=Delivery(data["delivery"]),
            payment=Payment(data["payment"]),
            name=data["name"],
            email=data["email"],
            phone=tidy(data["phone"]),
            note=tidy_lines(data["note"]),
            address=Address.from_input(**{name: data[name] for name in ADDRESS_FIELDS}),
            code=clean_code(data["code"]),
        )
