"""The admin of the shop's details and pages."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from core.admin import AddsOnce, SavesChanges
from core.errors import Conflict
from shop.storefront import services
from shop.storefront.forms import DetailsForm, PageForm, PositionForm
from shop.storefront.models import Page, PolicyPage, Storefront, WrittenPage


@admin.register(Storefront)
class DetailsAdmin(SavesChanges):
    form = DetailsForm

    def get_fieldsets(self, request: HttpRequest, obj: Storefront | None = None) -> Any:
        may_change = self.has_change_permission(request, obj)
        logo, reset = ["logo_upload"] * may_change, ["resets_accent"] * may_change
        return [
            (None, {"fields": ["name", *logo]}),
            (_("Look"), {"fields": ["theme", "accent", *reset]}),
            (_("Contact"), {"fields": ["email", "address", "country", "region", "postcode"]}),
            (_("Prices"), {"fields": ["currency", "prices_include_tax", "tax_number"]}),
            (_("Pickup"), {"fields": ["offers_pickup", "pickup_note"]}),
            (_("Bank transfer"), {"fields": ["bank_details"]}),
            (_("Stock"), {"fields": ["hold_days", "guest_hold_days", "low_stock", "usual_weight"]}),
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
        if values.pop("resets_accent", False):
            values["accent"] = ""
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


class OrderedAdmin(AddsOnce):
    """For a short list whose rows are put in order by their `position`."""

    list_editable = ["position"]
    hints: dict[str, Any] = {}

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if hint := self.hints.get(db_field.name):
            kwargs["help_text"] = hint
        field = super().formfield_for_dbfield(db_field, request, **kwargs)
        if field and db_field.name in self.list_editable:  # The list shows no label for it.
            field.widget.attrs["aria-label"] = db_field.verbose_name
        return field

    def get_changelist_form(self, request: HttpRequest, **kwargs: Any) -> Any:
        return super().get_changelist_form(request, form=PositionForm, **kwargs)


class WrittenPageAdmin(OrderedAdmin):
    prepopulated_fields = {"slug": ["title"]}

    def save_model(self, request: HttpRequest, obj: WrittenPage, form: Any, change: bool) -> None:
        columns = {field.name for field in self.opts.concrete_fields}
        services.save_page(obj, only=columns.intersection(form.changed_data) if change else None)

    def delete_model(self, request: HttpRequest, obj: WrittenPage) -> None:
        services.delete_pages(self.model.objects.filter(pk=obj.pk))

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[WrittenPage]) -> None:
        services.delete_pages(queryset)


@admin.register(PolicyPage)
class PolicyAdmin(WrittenPageAdmin):
    list_display = ["title", "slug", "position"]
    hints = {
        "slug": _("With “returns”, the page is at /policies/returns/."),
        "position": _("The footer links to the lowest first."),
    }


@admin.register(Page)
class PageAdmin(WrittenPageAdmin):
    form = PageForm
    list_display = ["title", "placement", "position"]
    hints = {
        "slug": _("With “about”, the page is at /pages/about/."),
        "position": _("The lowest comes first."),
    }

    def get_fields(self, request: HttpRequest, obj: Page | None = None) -> Any:
        pictures = (
            ["picture", "description"]
            if obj is None or self.has_change_permission(request, obj)
            else []
        )
        return ["title", "slug", "body", *pictures, "link", "placement", "position"]

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        if picture := form.cleaned_data.get("picture"):
            services.add_picture(obj, picture, form.cleaned_data["description"])
