from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _

from core.admin import NoEditing
from core.pages import showing_refusals
from shop.checkout import orders
from shop.checkout.models import Order, OrderLine, Status
from shop.templatetags.money import money

MOVES = {"mark_ready": Status.READY, "mark_collected": Status.COLLECTED, "cancel": Status.CANCELLED}


class LineInline(NoEditing, admin.TabularInline[OrderLine, Order]):
    model = OrderLine
    fields = ["sku", "title", "quantity", "price"]
    can_delete = False


@admin.register(Order)
class OrderAdmin(NoEditing, admin.ModelAdmin[Order]):
    list_display = ["number", "status", "buyer", "books", "amount", "placed_at"]
    fields = ["status", "buyer", "amount", "delivery", "payment", "placed_at"]
    list_filter = ["status"]
    search_fields = ["=number", "member__username", "member__name", "member__email"]
    inlines = [LineInline]
    actions = list(MOVES)
    view_on_site = False  # That page is the buyer's own.

    def get_queryset(self, request: HttpRequest) -> QuerySet[Order]:
        return super().get_queryset(request).select_related("member").prefetch_related("lines")

    def has_delete_permission(self, request: HttpRequest, obj: Order | None = None) -> bool:
        return False

    def has_move_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("shop.change_order")

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        context["moves"] = [
            (name, getattr(self, name).short_description)
            for name, to in MOVES.items()
            if self.has_move_permission(request) and orders.can_move(context["original"], to)
        ]
        return super().render_change_form(request, context, *args, **kwargs)

    @admin.display(description=_("buyer"), ordering="member__username")
    def buyer(self, order: Order) -> str:
        member = order.member
        return f"@{member.username} {member.name[:30]} {member.email}" if member else "—"

    @admin.display(description=_("total"), ordering="total")
    def amount(self, order: Order) -> str:
        return money(order.total, order.currency)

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
