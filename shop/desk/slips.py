"""Packing slips, one order to a printed page."""

import re

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe

from core.admin import require_permissions
from shop.desk import roles
from shop.desk.queues import TO_PACK
from shop.orders.models import HOLDING_STOCK, Order, OrderLine, Status
from shop.storefront.models import Storefront

AT_A_TIME = 200


def to_send(order: Order) -> list[OrderLine]:
    if order.status == Status.CANCELLED or (order.is_disputed and order.status in HOLDING_STOCK):
        return []
    return [line for line in order.lines.all() if line.kept_quantity and not line.is_ebook]


@require_safe
def show(request: HttpRequest) -> HttpResponse:
    """For `?orders=1,2,3`, or else for the orders to pack."""
    require_permissions(request, roles.SEE_ORDERS)
    orders = TO_PACK.orders()
    if "orders" in request.GET:
        numbers = re.findall(r"\b[0-9]{1,18}\b", request.GET["orders"])
        orders = Order.objects.filter(pk__in=numbers[: AT_A_TIME + 1])
    return page(request, orders)


def page(request: HttpRequest, orders: QuerySet[Order]) -> HttpResponse:
    found = list(orders.order_by("number").prefetch_related("lines")[: AT_A_TIME + 1])
    slips = [(order, lines) for order in found[:AT_A_TIME] if (lines := to_send(order))]
    if not slips:
        messages.warning(request, _("There is nothing to pack in these orders."))
        return redirect("admin:shop_order_changelist")
    context = {
        "slips": slips,
        "shop": Storefront.load(),
        "cut_at": AT_A_TIME if len(found) > AT_A_TIME else None,
    }
    return render(request, "desk/slips.html", context)
