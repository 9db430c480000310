from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from core.admin import NoEditing
from core.pages import showing_refusals
from shop.checkout import orders
from shop.checkout.models import Order, OrderLine, Status


class LineInline(NoEditing, admin.TabularInline[OrderLine, Order]):
    model = OrderLine
    fields = ["sku", "title", "quantity", "price"]
    can_delete = False


@admin.register(Order)
class OrderAdmin(NoEditing, admin.ModelAdmin[Order]):
    list_display = ["number", "member", "books", "status", "total", "currency", "placed_at"]
    list_filter = ["status"]
    search_fields = ["=number", "member__username", "member__name", "member__email"]
    inlines = [LineInline]
    actions = ["mark_ready", "mark_collected", "cancel"]
    view_on_site = False  # That page is the buyer's own.

    def get_queryset(self, request: HttpRequest) -> QuerySet[Order]:
        return super().get_queryset(request).select_related("member").prefetch_related("lines")

    def has_delete_permission(self, request: HttpRequest, obj: Order | None = None) -> bool:
        return False

    def has_move_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("shop.change_order")

    @admin.display(description=_("books"))
    def books(self, order: Order) -> str:
        return "; ".join(map(str, order.lines.all()))

    @admin.action(description=_("Mark as ready to collect"), permissions=["move"])
    def mark_ready(self, request: HttpRequest, chosen: QuerySet[Order]) -> None:
        self._move(request, chosen, Status.READY)

    @admin.action(description=_("Mark as collected and paid"), permissions=["move"])
    def mark_collected(self, request: HttpRequest, chosen: QuerySet[Order]) -> None:
        self._move(request, chosen, Status.COLLECTED)

    @admin.action(description=_("Cancel, and put the books back in stock"), permissions=["move"])
    def cancel(self, request: HttpRequest, chosen: QuerySet[Order]) -> None:
        self._move(request, chosen, Status.CANCELLED)

    def _move(self, request: HttpRequest, chosen: QuerySet[Order], to: Status) -> None:
        for order in chosen:
            with showing_refusals(request):
                orders.move(order, to)
                self.log_change(request, order, str(to.label))
                self.message_user(request, f"{order}: {to.label}")
