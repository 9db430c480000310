"""An order's legal states, and the steps of every write: lock, check, change, record an event."""

from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from accounts.models import Member
from accounts.services import lock_members
from core.errors import Conflict
from shop.orders import mail
from shop.orders.models import Delivery, Order, OrderEvent, Status
from shop.orders.signals import order_changed

TRANSITIONS: dict[str, list[Status]] = {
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
    # Only a late payment for an expired order does this.
    Status.CANCELLED: [Status.PENDING],
    Status.REFUNDED: [],
}
# The statuses that hand books over, each with the delivery that it needs. A dispute blocks them.
HANDOVERS = {
    Status.READY: Delivery.PICKUP,
    Status.COLLECTED: Delivery.PICKUP,
    Status.SHIPPED: Delivery.SHIPPING,
}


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
    if to in HANDOVERS and (order.is_disputed or order.delivery != HANDOVERS[to]):
        return False
    return to in TRANSITIONS[order.status]


def not_now_message(order: Order) -> str:
    """Tells staff that the order's state does not allow a step."""
    text = (
        _("That cannot be done while the payment for %(order)s is disputed.")
        if order.is_disputed
        else _("That cannot be done now: %(order)s is “%(status)s”.")
    )
    return text % {"order": order, "status": order.get_status_display()}


def move(order: Order, to: Status, **fields: Any) -> None:
    """Changes the status. The caller holds the lock, and sees to stock, refunds and the event."""
    if to in HANDOVERS:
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


@transaction.atomic(savepoint=False)
def record_event(
    order: Order,
    kind: OrderEvent.Kind,
    *,
    by: Member | None = None,
    detail: str = "",
    quiet: bool = False,
) -> OrderEvent:
    """Adds to the order's history and, unless `quiet`, mails whomever the event concerns."""
    event = OrderEvent.objects.create(order=order, kind=kind, by=by, detail=detail)
    if not quiet:
        mail.send_event_mails(event)
    order_changed.send(event)
    return event
