"""An order's legal states, and the steps of every write: lock, check, change, record an event."""

from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Member
from accounts.services import lock_members
from core.errors import Conflict
from shop.orders import mail
from shop.orders.models import Delivery, Order, OrderEvent, OrderLine, Status
from shop.orders.signals import order_changed
from shop.storefront.models import Storefront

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
# The statuses that hand books over, each with the delivery that it needs. A dispute blocks them,
# and so does a pre-order that has not come.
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
    if to in HANDOVERS and (
        order.is_disputed or order.is_waiting or order.delivery != HANDOVERS[to]
    ):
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


def must_wait(lines: Iterable[OrderLine]) -> bool:
    """Printed books do not wait for an e-book in the same order."""
    kept = [line for line in lines if line.kept_quantity]
    return any(line.awaited for line in [each for each in kept if not each.is_ebook] or kept)


def update_waiting(order: Order) -> bool:
    """Call it when a line's awaited copies have changed. Returns whether the order still waits."""
    if order.is_waiting != (is_waiting := must_wait(OrderLine.objects.filter(order=order))):
        update(order, is_waiting=is_waiting)
    if order.can_expire and not (is_waiting or order.pay_by):  # It had no deadline while it waited.
        update(order, pay_by=timezone.now() + timedelta(days=Storefront.load().hold_days))
    return is_waiting


def deliver_if_only_ebooks(order: Order) -> None:
    kept = [line for line in OrderLine.objects.filter(order=order) if line.kept_quantity]
    is_open = all(line.is_ebook and not line.awaited for line in kept)
    if is_open and order.paid_at and order.status in (Status.PLACED, Status.READY):
        move(order, Status.DELIVERED)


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
