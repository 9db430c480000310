"""The legal states of an order. Every change locks the order's row, checks here, then writes."""

from typing import Any

from django.utils.translation import gettext as _

from accounts.models import Member
from accounts.services import lock_members
from core.errors import Conflict
from shop.orders.models import Delivery, Order, Status

LEADS_TO: dict[str, list[Status]] = {
    Status.PENDING: [Status.PLACED, Status.DELIVERED, Status.CANCELLED],
    Status.PLACED: [
        Status.READY,
        Status.COLLECTED,
        Status.SHIPPED,
        Status.DELIVERED,
        Status.CANCELLED,
        Status.REFUNDED,
    ],
    Status.READY: [Status.COLLECTED, Status.DELIVERED, Status.CANCELLED, Status.REFUNDED],
    Status.COLLECTED: [Status.REFUNDED],
    Status.SHIPPED: [Status.REFUNDED],
    Status.DELIVERED: [Status.REFUNDED],
    # Only an expired order, by a payment that comes late.
    Status.CANCELLED: [Status.PENDING],
    Status.REFUNDED: [],
}
NEEDS_DELIVERY = {
    Status.READY: Delivery.PICKUP,
    Status.COLLECTED: Delivery.PICKUP,
    Status.SHIPPED: Delivery.SHIPPING,
}
HANDING_OVER = [Status.READY, Status.COLLECTED, Status.SHIPPED]


def lock(order: Order) -> None:
    """Takes the order's row lock, and reads it afresh. Books are locked after it."""
    order.refresh_from_db(from_queryset=Order.objects.select_for_update())


def lock_with_buyer(order: Order) -> None:
    """For a write that may record a payment, which changes the member too."""
    lock_members(*Member.objects.filter(orders=order))
    lock(order)


def require_undisputed(order: Order) -> None:
    if order.is_disputed:
        text = _("%(order)s is on hold until the dispute over its payment is decided.")
        raise Conflict(text % {"order": order})


def can_move(order: Order, to: Status) -> bool:
    if order.is_disputed and to in HANDING_OVER:
        return False
    return to in LEADS_TO[order.status] and NEEDS_DELIVERY.get(to, order.delivery) == order.delivery


def move(order: Order, to: Status, **fields: Any) -> None:
    """For the write functions, which hold the lock and see to the consequences."""
    if to in HANDING_OVER:
        require_undisputed(order)
    if not can_move(order, to):
        raise Conflict(
            _("%(order)s cannot become “%(to)s”: it is “%(status)s”.")
            % {"order": order, "to": to.label, "status": order.get_status_display()}
        )
    update(order, status=to, **fields)


def update(order: Order, **fields: Any) -> None:
    for name, value in fields.items():
        setattr(order, name, value)
    order.save(update_fields=list(fields))
