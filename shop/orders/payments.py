"""An order is paid, or is not paid in time."""

from datetime import datetime

from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Member
from core.transactions import atomic_write
from shop.orders import history, refunds, states, stock
from shop.orders.models import HOLDING_STOCK, Delivery, Order, OrderEvent, Status
from shop.storefront.money import written


@atomic_write
def record_payment(order: Order, *, reference: str = "", by: Member | None = None) -> bool:
    """The whole total has arrived. False, with nothing changed, if it had already.

    Money for an expired order revives it while its books are in stock. Money for any other
    cancelled order is owed back.
    """
    states.lock(order)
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
    return True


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
    if order.paid_at or order.status not in HOLDING_STOCK or not is_due:
        return False
    states.move(order, Status.CANCELLED, has_expired=True)
    stock.put_back(stock.copies(order.lines.all()))
    history.record(order, OrderEvent.Kind.EXPIRED)
    return True


def expire_overdue() -> None:
    unpaid = Order.objects.filter(status__in=HOLDING_STOCK, paid_at=None)
    for order in unpaid.filter(pay_by__lte=timezone.now()):
        expire(order)
