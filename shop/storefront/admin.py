"""The admin of the shop's details and policy pages."""

from typing import Any

from django.contrib import admin
from django.contrib.admin.widgets import AdminIntegerFieldWidget
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from core.admin import AddsOnce, SavesChanges
from core.errors import Conflict
from shop.storefront import services
from shop.storefront.forms import DetailsForm, PositionForm
from shop.storefront.models import PolicyPage, Storefront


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
            (_("Reports"), {"fields": ["sends_weekly_mail"]}),
        ]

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
        try:
            services.save_shop_details(values)
        except Conflict:  # The shop has prices. `response_change` leads on to converting them.
            del values["currency"]
            services.save_shop_details(values)
        if logo is not None:
            services.set_logo(logo or None)

    def response_change(self, request: HttpRequest, obj: Storefront) -> HttpResponse:
        if obj.currency == Storefront.load().currency:
            return super().response_change(request, obj)
        self.message_user(request, _("The details are saved, except for the currency."))
        return redirect(reverse("admin:shop_storefront_currency", query={"new": obj.currency}))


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
        if db_field.name in self.list_editable:  # The list shows no label for it.
            label = {"aria-label": db_field.verbose_name}
            kwargs["widget"] = AdminIntegerFieldWidget(label)
        return super().formfield_for_dbfield(db_field, request, **kwargs)

    def get_changelist_form(self, request: HttpRequest, **kwargs: Any) -> Any:
        return super().get_changelist_form(request, form=PositionForm, **kwargs)

    def save_model(self, request: HttpRequest, obj: PolicyPage, form: Any, change: bool) -> None:
        services.save_policy(obj, only=form.changed_data if change else None)

    def delete_model(self, request: HttpRequest, obj: PolicyPage) -> None:
        services.delete_policies([obj.pk])

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[PolicyPage]) -> None:
        services.delete_policies([page.pk for page in queryset])
