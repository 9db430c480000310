from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.admin.widgets import AdminIntegerFieldWidget
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path, reverse
from django.utils.translation import gettext_lazy as _

from core.admin import AddsOnce, SavesChanges
from core.forms import ChangesOnly
from shop.storefront import currency, currency_page, editing
from shop.storefront.countries import country_choices
from shop.storefront.fields import PictureField
from shop.storefront.models import PolicyPage, Storefront
from shop.storefront.money import currency_choices


class DetailsForm(ChangesOnly, forms.ModelForm[Storefront]):
    logo_upload = PictureField(_("Logo"))

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        fields: dict[str, Any] = self.fields
        if "currency" not in fields:  # The page is read-only.
            return
        fields["logo_upload"].show(self.instance.logo_picture)
        self._choose("currency", currency_choices(self.instance.currency))
        self._choose("country", [("", "—"), *country_choices()])
        for name in ("address", "pickup_note", "bank_details"):
            fields[name].widget.attrs["rows"] = 4

    def _choose(self, name: str, choices: list[tuple[str, str]]) -> None:
        typed = self.fields[name]
        self.fields[name] = forms.ChoiceField(
            choices=choices, label=typed.label, required=typed.required, help_text=typed.help_text
        )


@admin.register(Storefront)
class DetailsAdmin(SavesChanges):
    form = DetailsForm

    def get_fieldsets(self, request: HttpRequest, obj: Storefront | None = None) -> Any:
        logo = ["logo_upload"] if self.has_change_permission(request, obj) else []
        return [
            (None, {"fields": ["name", *logo]}),
            (_("Contact"), {"fields": ["email", "address", "country"]}),
            (_("Prices"), {"fields": ["currency", "prices_include_tax"]}),
            (_("Pickup"), {"fields": ["offers_pickup", "pickup_note"]}),
            (_("Bank transfer"), {"fields": ["bank_details"]}),
            (_("Stock"), {"fields": ["hold_days", "guest_hold_days", "low_stock"]}),
        ]

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(currency_page.change_currency)
        return [path("currency/", view, name="shop_storefront_currency"), *super().get_urls()]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Storefront | None = None) -> bool:
        return False

    def get_object(
        self, request: HttpRequest, object_id: str, from_field: Any = None
    ) -> Storefront:
        return Storefront.load()

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        """There is one row, so its form stands in for the list."""
        context = {"title": _("Shop details"), "subtitle": None, "show_save_and_continue": False}
        return self.change_view(request, str(Storefront.ONLY_ROW), extra_context=context)

    def save_model(
        self, request: HttpRequest, obj: Storefront, form: DetailsForm, change: bool
    ) -> None:
        values = form.changes
        values.pop("logo_upload", None)
        logo = form.cleaned_data["logo_upload"]
        if currency.has_amounts():  # `response_change` leads on to the page that converts them.
            values.pop("currency", None)
        editing.save_details(values)
        if logo is not None:
            editing.set_logo(logo or None)

    def response_change(self, request: HttpRequest, obj: Storefront) -> HttpResponse:
        if obj.currency == Storefront.load().currency:
            return super().response_change(request, obj)
        self.message_user(request, _("The details are saved, except for the currency."))
        return redirect(reverse("admin:shop_storefront_currency", query={"new": obj.currency}))


class PositionForm(ChangesOnly, forms.ModelForm[PolicyPage]):
    """One row of the list."""


@admin.register(PolicyPage)
class PolicyAdmin(AddsOnce):
    list_display = ["title", "slug", "position"]
    list_editable = ["position"]
    prepopulated_fields = {"slug": ["title"]}
    hints = {
        "slug": _("With “returns”, the page is at /policies/returns/."),
        "position": _("The footer links to the lowest first."),
    }

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if hint := self.hints.get(db_field.name):
            kwargs["help_text"] = hint
        if db_field.name in self.list_editable:  # In the list, it has no label.
            label = {"aria-label": db_field.verbose_name}
            kwargs["widget"] = AdminIntegerFieldWidget(label)
        return super().formfield_for_dbfield(db_field, request, **kwargs)

    def get_changelist_form(self, request: HttpRequest, **kwargs: Any) -> Any:
        return super().get_changelist_form(request, form=PositionForm, **kwargs)

    def save_model(self, request: HttpRequest, obj: PolicyPage, form: Any, change: bool) -> None:
        editing.save_policy(obj, only=form.changed_data if change else None)

    def delete_model(self, request: HttpRequest, obj: PolicyPage) -> None:
        editing.delete_policies([obj.pk])

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[PolicyPage]) -> None:
        editing.delete_policies([page.pk for page in queryset])
