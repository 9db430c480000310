"""The admin of editions: their list, where stock and prices are edited, and the stock ledger."""

import secrets
from typing import Any, cast

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from accounts.models import Member
from core.admin import NoEditing, SavesChanges
from shop.catalogue import queries, services
from shop.catalogue.admin import warn_of_other_stock
from shop.catalogue.forms import EditionForm, EditionRowForm
from shop.catalogue.models import Edition, StockMovement
from shop.orders.models import HOLDING_STOCK
from shop.orders.queries import ordered_ebooks
from shop.storefront.queries import shop_details

MOVEMENTS_SHOWN = 50


class WithBooksPermissions(admin.ModelAdmin[Any]):
    def _may(self, request: HttpRequest, action: str) -> bool:
        return request.user.has_perm(f"shop.{action}_book")

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self._may(request, "view") or self._may(request, "change")

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self._may(request, "change")

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self._may(request, "change")

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self._may(request, "delete")


class ShowFilter(admin.SimpleListFilter):
    title = _("state")
    parameter_name = "show"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [
            ("low", _("Running low")),
            ("forthcoming", _("Forthcoming")),
            ("sale", _("With a sale price")),
        ]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Edition]) -> QuerySet[Edition]:
        chosen = {
            "low": queries.running_low(queryset, shop_details().low_stock),
            "forthcoming": queryset.filter(release_date__gt=timezone.localdate()),
            "sale": queryset.exclude(sale_price=None),
        }
        return chosen.get(self.value() or "", queryset)


@admin.register(Edition)
class EditionAdmin(WithBooksPermissions, SavesChanges):
    form = EditionForm
    fieldsets = [
        (None, {"fields": ["book", "sku", "format", "condition", "note", "is_signed", "isbn"]}),
        (_("Price"), {"fields": ["price", "sale_price", "sale_from", "sale_until"]}),
        (_("Stock"), {"fields": ["stock", "reason", "stock_note"]}),
        (_("Before it is out"), {"fields": ["release_date", "preorder_limit"]}),
        (_("Details"), {"fields": ["pages", "weight", "cover_upload"]}),
    ]
    raw_id_fields = ["book"]
    list_display = ["title", "kind", "sku", "isbn", "price", "sale_price", "stock"]
    list_editable = ["price", "sale_price", "stock"]
    list_filter = [ShowFilter, "format", "condition"]
    list_select_related = ["book"]
    search_fields = ["book__title", "book__byline"]
    ordering = ["-book_id", "pk"]
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER

    @admin.display(description=_("book"), ordering="book__title")
    def title(self, edition: Edition) -> str:
        return edition.book.title

    @admin.display(description=_("edition"))
    def kind(self, edition: Edition) -> str:
        return edition.name or edition.get_format_display()

    def lookup_allowed(self, lookup: str, value: str, request: Any = None) -> bool:
        return lookup == "book" or super().lookup_allowed(lookup, value, request)

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Edition], search_term: str
    ) -> tuple[QuerySet[Edition], bool]:
        if search_term and (found := queryset & queries.editions_with_code(search_term)).exists():
            return found, False
        return super().get_search_results(request, queryset, search_term)

    def get_changelist_form(self, request: HttpRequest, **kwargs: Any) -> Any:
        return super().get_changelist_form(request, form=EditionRowForm, **kwargs)

    def get_readonly_fields(self, request: HttpRequest, obj: Edition | None = None) -> list[str]:
        return ["book", "sku"] if obj else []  # URLs and imports depend on the SKU.

    def get_fieldsets(self, request: HttpRequest, obj: Edition | None = None) -> Any:
        hidden = set()
        if obj and not self.has_change_permission(request, obj):
            hidden |= {"reason", "stock_note", "cover_upload"}  # They are not model fields.
        if obj and obj.is_ebook:
            hidden |= {
                "format",
                "condition",
                "is_signed",
                "stock",
                "reason",
                "stock_note",
                "preorder_limit",
                "weight",
            }
        return [
            (title, {"fields": fields})
            for title, options in self.fieldsets
            if (fields := [name for name in options["fields"] if name not in hidden])
        ]

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        if (edition := context["original"]) and not edition.is_ebook:
            context |= _ledger(edition)
        return super().render_change_form(request, context, *args, **kwargs)

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        key = request.POST.get("key") or secrets.token_hex(16)  # As `StockForm.key`.
        return super().changelist_view(request, {"key": key, "title": _("Editions and stock")})

    def save_model(
        self, request: HttpRequest, obj: Edition, form: EditionForm, change: bool
    ) -> None:
        edition = form.save_edition(by=cast(Member, request.user))
        obj.pk = edition.pk
        warn_of_other_stock(request, form, edition)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Lists only the editions. Django would list every movement."""
        editions = Edition.objects.filter(pk__in=[each.pk for each in objs]).select_related("book")
        others = Edition.objects.exclude(pk__in=editions)
        protected = {
            _("%s: it is its book's last edition. Delete the book instead."): editions.exclude(
                book__in=others.filter(book__in=editions.values("book")).values("book")
            ),
            _("%s: orders wait for it. Hand over or cancel those first."): editions.filter(
                order_lines__order__status__in=HOLDING_STOCK
            ),
            _("%s: buyers still download it. Empty its price instead."): editions.filter(
                order_lines__in=ordered_ebooks()
            ),
        }
        reasons = [text % each for text, found in protected.items() for each in found.distinct()]
        names = [str(edition) for edition in editions]
        return names, {_("editions, with their stock movements"): len(names)}, set(), reasons

    def delete_model(self, request: HttpRequest, obj: Edition) -> None:
        services.delete_editions([obj.pk])

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Edition]) -> None:
        services.delete_editions(list(queryset.values_list("pk", flat=True)))


def _ledger(edition: Edition) -> dict[str, Any]:
    """The latest movements, each with the stock that it left, and what orders hold or await."""
    rows, stock = [], edition.stock
    for movement in edition.movements.select_related("by").order_by("-pk")[:MOVEMENTS_SHOWN]:
        rows.append((movement, stock))
        stock -= movement.change
    lines = edition.order_lines.filter(order__status__in=HOLDING_STOCK)
    return {
        "ledger": rows,
        "has_earlier": len(rows) == MOVEMENTS_SHOWN,
        "put_aside": sum(line.kept_quantity - line.awaited for line in lines),
        "awaited": sum(line.awaited for line in lines),
    }


@admin.register(StockMovement)
class StockMovementAdmin(NoEditing, WithBooksPermissions):
    list_display = ["at", "edition", "change", "reason", "order", "note", "by"]
    list_display_links = None
    list_filter = ["reason", "at"]
    list_select_related = ["edition__book", "by"]
    search_fields = ["edition__book__title", "=edition__sku", "=edition__isbn"]
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def lookup_allowed(self, lookup: str, value: str, request: Any = None) -> bool:
        return lookup == "edition" or super().lookup_allowed(lookup, value, request)

    @admin.display(description=_("order"), empty_value="")
    def order(self, movement: StockMovement) -> str | None:
        if not (number := movement.order_number):
            return None
        url = reverse("admin:shop_order_change", args=[number])
        return format_html('<a href="{}">#{}</a>', url, number)
