"""An order is paid, or is not paid in time."""

from datetime import datetime

from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Member
from accounts.services import confirm_member
from core.db import atomic_write
from shop.orders import history, refunds, states, stock
from shop.orders.models import (
    UNPAID,
    Delivery,
    Order,
    OrderEvent,
    OrderLine,
    Status,
    standing_ebooks,
)
from shop.storefront.money import written


@atomic_write
def record_payment(order: Order, *, reference: str = "", by: Member | None = None) -> bool:
    """The whole total has arrived. False, with nothing changed, if it had already.

    Money for an expired order revives it while its books are in stock. Money for any other
    cancelled order is owed back, and so is that for an e-book which the buyer has by now.
    """
    states.lock_with_buyer(order)
    if order.paid_at:
        return False
    states.update(order, paid_at=timezone.now(), payment_reference=reference)
    if order.has_expired and _take_stock_again(order):
        states.move(order, Status.PENDING, has_expired=False)
    if order.status == Status.PENDING:
        states.move(
            order, Status.DELIVERED if order.delivery == Delivery.DOWNLOAD else Status.PLACED
        )
    history.record(order, OrderEvent.Kind.PAID, by=by, detail=written(order.total, order.currency))
    if order.status == Status.CANCELLED:
        refunds.owe_the_rest(order, reason=_("The payment came after the order was cancelled."))
    elif repeats := _ebooks_bought_meanwhile(order):
        reason = _("You already have this e-book.")
        refunds.issue(order, key="bought twice", quantities=repeats, reason=reason)
    if order.member and order.is_really_paid:
        confirm_member(order.member)
    return True


def _ebooks_bought_meanwhile(order: Order) -> dict[int, int]:
    """Copies by line. An expired order does not stop its buyer from ordering the e-book again."""
    if order.member_id is None:
        return {}
    paid = OrderLine.objects.filter(order__member=order.member_id, order__paid_at__isnull=False)
    owned = standing_ebooks(paid).exclude(order=order).values("book")
    repeats = standing_ebooks(order.lines.all()).filter(book__in=owned)
    return dict(repeats.values_list("pk", "quantity"))


def _take_stock_again(order: Order) -> bool:
    lines = list(order.lines.all())
    return all(line.book_id for line in lines) and stock.take(stock.copies(lines))


@atomic_write
def hold_until(order: Order, pay_by: datetime) -> bool:
    """Gives the buyer longer to pay. False if the order no longer awaits payment."""
    states.lock(order)
    if order.status == Status.PENDING and (order.pay_by is None or order.pay_by < pay_by):
        states.update(order, pay_by=pay_by)
    return order.status == Status.PENDING


@atomic_write
def expire(order: Order, *, even_if_early: bool = False) -> bool:
    """Cancels an order that still awaits payment, and releases its books."""
    states.lock(order)
    is_due = even_if_early or (order.pay_by is not None and order.pay_by <= timezone.now())
    if not (order.can_expire and is_due):
        return False
    states.move(order, Status.CANCELLED, has_expired=True)
    stock.put_back(stock.copies(order.lines.all()))
    history.record(order, OrderEvent.Kind.EXPIRED)
    return True


def expire_overdue() -> None:
    for order in Order.objects.filter(UNPAID, pay_by__lte=timezone.now()):
        expire(order)
