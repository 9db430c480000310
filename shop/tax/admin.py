"""The admin of tax rates, with their import."""

from typing import Any

from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path
from django.utils.translation import gettext_lazy as _

from core.admin import AddsOnce, admin_page, require_permissions
from core.http import refusals_on
from core.text import digest
from shop.storefront.models import Storefront
from shop.storefront.money import format_percent
from shop.tax import queries, woocommerce
from shop.tax.forms import GOODS, ImportForm, TaxRateForm
from shop.tax.models import TaxRate

CHANGES_SHOWN = 100


def _column(field: str, title: Any) -> Any:
    @admin.display(description=title)
    def column(rate: TaxRate) -> str:
        return format_percent(rate.effective(field))

    return column


@admin.register(TaxRate)
class TaxRateAdmin(AddsOnce):
    form = TaxRateForm
    list_display = ["__str__", *map(_column, TaxRate.PERCENTS, GOODS)]
    search_fields = ["=country", "region", "postcodes"]
    ordering = ["country", "region", "postcodes"]

    def get_exclude(self, request: HttpRequest, obj: TaxRate | None = None) -> list[str]:
        is_asked = obj and queries.rates_to_review(Storefront.load()).filter(pk=obj.pk).exists()
        return [] if is_asked else ["is_reviewed"]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return super().changelist_view(request, {"tax_review": queries.review(Storefront.load())})

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(self.import_view)
        return [path("import/", view, name="shop_taxrate_import"), *super().get_urls()]

    def import_view(self, request: HttpRequest) -> HttpResponse:
        """Shows old beside new, and imports only what it has shown."""
        require_permissions(request, "shop.add_taxrate", "shop.change_taxrate")
        form = ImportForm(request.POST, request.FILES) if request.method == "POST" else ImportForm()
        context: dict[str, Any] = {"form": form, "title": _("Import tax rates"), "goods": GOODS}
        if form.is_valid():
            with refusals_on(form):
                classes = form.classes_form()
                shown = digest(repr([form.rules, classes.cleaned_data]))
                if request.POST.get("confirm") == shown:
                    count = woocommerce.import_rates(form.rules, classes.cleaned_data)
                    messages.success(request, _("Tax rates added or changed: %d.") % count)
                    return redirect("admin:shop_taxrate_changelist")
                changes = woocommerce.plan_changes(form.rules, classes.cleaned_data)
                changes.sort(key=lambda change: change.old is None)
                rows = [
                    (new, [(old and old.effective(f), new.effective(f)) for f in TaxRate.PERCENTS])
                    for old, new in changes[:CHANGES_SHOWN]
                ]
                context |= {"classes": classes, "shown": shown, "rows": rows, "count": len(changes)}
        return admin_page(request, "shop/tax/import.html", **context)
