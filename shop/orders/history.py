"""Recording what happens to an order, and telling those whom it concerns."""

from django.db import transaction
from django.dispatch import Signal

from accounts.models import Member
from core.db import after_commit
from shop.orders import mail
from shop.orders.models import Order, OrderEvent

# Sent after the commit, with `event`. A receiver that must not miss one reads the rows too.
order_changed = Signal()


@transaction.atomic(savepoint=False)
def record(
    order: Order,
    kind: OrderEvent.Kind,
    *,
    by: Member | None = None,
    detail: str = "",
    quiet: bool = False,
) -> OrderEvent:
    event = OrderEvent.objects.create(order=order, kind=kind, by=by, detail=detail)
    if not quiet:
        mail.announce(event)
    after_commit(order_changed.send, sender=Order, event=event)
    return event
