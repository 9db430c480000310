"""The admin's list of orders, with its filters and bulk actions. Its other pages are in `views`."""

import re
from datetime import date
from itertools import islice
from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.db.models import Max, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, path
from django.utils import timezone
from django.utils.html import format_html
from django.utils.text import smart_split
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from accounts.auth import MemberRequest, signed_in
from core.admin import NoEditing, admin_page
from core.errors import Refusal
from shop.desk import roles, views
from shop.desk.forms import CancelManyForm
from shop.desk.queries import QUEUES
from shop.desk.urls import ROUTES
from shop.orders.holds import copies_in
from shop.orders.models import UNCONFIRMED_BUYER, UNPAID, Order, OrderLine
from shop.orders.services import cancel_unpaid_orders, mark_ready
from shop.storefront.money import format_money
from shop.storefront.queries import stripe_keys

MAX_SEARCH_WORDS = 12
LISTED_BEFORE_CANCELLING = 10


class QueueFilter(admin.SimpleListFilter):
    title = _("work to do")
    parameter_name = "queue"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [(name, queue.title) for name, queue in QUEUES.items()]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Order]) -> QuerySet[Order]:
        queue = QUEUES.get(self.value() or "")
        return queryset.filter(queue.condition) if queue else queryset


class BuyerFilter(admin.SimpleListFilter):
    title = _("buyer")
    parameter_name = "buyer"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [("stranger", _("Guest or unconfirmed")), ("confirmed", _("Confirmed member"))]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Order]) -> QuerySet[Order]:
        conditions = {"stranger": UNCONFIRMED_BUYER, "confirmed": ~UNCONFIRMED_BUYER}
        condition = conditions.get(self.value() or "")
        return queryset.filter(condition) if condition else queryset


@admin.register(Order)
class OrderAdmin(NoEditing, admin.ModelAdmin[Order]):
    list_display = [
        "number",
        "name",
        "state",
        "amount",
        "is_paid",
        "held_until",
        "delivery",
        "placed_at",
    ]
    list_display_links = ["number", "name"]
    list_filter = [QueueFilter, "status", "delivery", "payment", "placed_at"]
    show_full_result_count = False
    search_fields = ["name", "email", "tracking_number"]
    search_help_text = _("By name, email, tracking number or title. #12 finds order 12 alone.")
    actions = ["print_slips", "mark_ready", "cancel_unpaid"]

    def get_urls(self) -> list[URLPattern]:
        routes = {**ROUTES}
        routes.update(changelist=("", self.changelist_view), add=("add/", self.add_view))
        return [
            path(route, self.admin_site.admin_view(view), name=f"shop_order_{name}")
            for name, (route, view) in routes.items()
        ]

    def get_list_filter(self, request: HttpRequest) -> list[Any]:
        """The buyer and test filters are offered only where they are of use."""
        asked, filters = request.GET, [*self.list_filter]
        if asked.get("queue") == "unpaid" or "buyer" in asked:
            filters.insert(1, BuyerFilter)
        if stripe_keys().secret_key or "is_test__exact" in asked:
            filters.append("is_test")
        return filters

    def get_queryset(self, request: HttpRequest) -> QuerySet[Order]:
        return super().get_queryset(request).prefetch_related("refunds")

    def has_view_permission(self, request: HttpRequest, obj: Order | None = None) -> bool:
        return request.user.has_perm(roles.SEE_ORDERS)

    def has_delete_permission(self, request: HttpRequest, obj: Order | None = None) -> bool:
        return False  # A shop must keep its sales records.

    def has_handle_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm(roles.HANDLE_ORDERS)

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        queue = QUEUES.get(request.GET.get(QueueFilter.parameter_name, ""))
        return super().changelist_view(request, {"title": queue.title if queue else _("Orders")})

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Order], search_term: str
    ) -> tuple[QuerySet[Order], bool]:
        if number := re.fullmatch(r"\s*#([0-9]{1,18})\s*", search_term):
            return queryset.filter(pk=number[1]), False
        # Django's own search joins the lines, and then sorts out the doubles by every column.
        for typed in islice(smart_split(search_term), MAX_SEARCH_WORDS):
            word = typed.strip('"')
            in_lines = OrderLine.objects.filter(title__icontains=word).values("order")
            found = Q(pk__in=in_lines) | (Q(pk=word) if re.fullmatch("[0-9]{1,18}", word) else Q())
            for field in self.search_fields:
                found |= Q(**{f"{field}__icontains": word})
            queryset = queryset.filter(found)
        return queryset, False

    @admin.display(description=_("status"), ordering="status")
    def state(self, order: Order) -> str:
        return format_html(
            '<span class="badge {}">{}</span>', order.status, order.get_status_display()
        )

    @admin.display(description=_("total"), ordering="total")
    def amount(self, order: Order) -> str:
        return format_money(order.total, order.currency)

    @admin.display(description=_("paid"), ordering="paid_at", boolean=True)
    def is_paid(self, order: Order) -> bool:
        return order.paid_at is not None

    @admin.display(description=_("held until"), ordering="pay_by", empty_value="")
    def held_until(self, order: Order) -> date | None:
        return timezone.localdate(order.pay_by) if order.can_expire and order.pay_by else None

    @admin.action(description=_("Print packing slips"), permissions=["view"])
    def print_slips(self, request: HttpRequest, chosen: QuerySet[Order]) -> HttpResponse:
        return views.render_slips(request, chosen)

    @admin.action(description=_("Mark ready to collect"), permissions=["handle"])
    def mark_ready(self, request: HttpRequest, chosen: QuerySet[Order]) -> None:
        limit = views.MAX_ORDERS_AT_ONCE
        orders, refused = list(chosen[: limit + 1]), []
        if len(orders) > limit:
            text = _("Choose at most %(count)s orders at a time.") % {"count": limit}
            messages.error(request, text)
            return
        for order in orders:
            try:
                mark_ready(order, by=signed_in(request))
            except Refusal:
                refused.append(str(order.number))
        if count := len(orders) - len(refused):
            done = ngettext("%(count)s order is ready.", "%(count)s orders are ready.", count)
            messages.success(request, done % {"count": count})
        if refused:
            left = _(
                "Left alone, as they are disputed, or not being prepared for pickup: %(numbers)s."
            )
            messages.warning(request, left % {"numbers": ", ".join(refused)})

    @admin.action(description=_("Cancel unpaid orders"), permissions=["handle"])
    def cancel_unpaid(self, request: MemberRequest, chosen: QuerySet[Order]) -> HttpResponse | None:
        # "Select all" is a filter, so `up_to` keeps out orders placed since we asked.
        up_to = request.POST.get("up_to", "")
        is_answered = re.fullmatch(r"[0-9]{1,18}", up_to)
        form = CancelManyForm(request.POST if is_answered else None)
        if form.is_valid():
            count = cancel_unpaid_orders(
                chosen.filter(pk__lte=up_to), by=request.user, reason=form.cleaned_data["reason"]
            )
            done = ngettext(
                "%(count)s order is cancelled.", "%(count)s orders are cancelled.", count
            )
            messages.success(request, done % {"count": count})
            return None
        unpaid = chosen.filter(UNPAID)
        if not (count := unpaid.count()):
            messages.warning(request, _("None of these orders awaits payment."))
            return None
        return admin_page(
            request,
            "shop/desk/cancel_many.html",
            title=_("Cancel unpaid orders"),
            form=form,
            count=count,
            copies=copies_in(unpaid),
            left_alone=chosen.count() - count,
            shown=unpaid[:LISTED_BEFORE_CANCELLING],
            ticked=request.POST.getlist(ACTION_CHECKBOX_NAME),
            up_to=unpaid.aggregate(last=Max("pk"))["last"],
        )
