"""What the shop keeps of an order once its buyer's account has gone."""

from collections.abc import Collection

from django.db.models import Q, QuerySet

from accounts.models import Mail
from core.db import atomic_write
from shop.orders import states
from shop.orders.models import HOLDING_STOCK, Order, Refund, new_secret

CONTACT = dict.fromkeys(["email", "phone", "note", "placed_from"], "")
# A sale's record must say to whom it was made. An order that was never paid is no sale.
BUYER = dict.fromkeys(["name", "street", "city", "region", "postcode"], "")


def unsettled(orders: QuerySet[Order]) -> QuerySet[Order]:
    """Those for which books or money have yet to change hands."""
    owed = Refund.objects.exclude(state=Refund.State.PAID).values("order")
    return orders.filter(Q(status__in=HOLDING_STOCK) | Q(pk__in=owed) | Q(is_disputed=True))


def forget_buyers(members: Collection[int]) -> None:
    """Ahead of their deletion. An unsettled order stays whole until the shop has finished it."""
    _erase_or_defer(Order.objects.filter(member__in=members))


@atomic_write
def erase_finished() -> None:
    """For the orders that were still open when their buyers went."""
    _erase_or_defer(Order.objects.filter(awaits_erasure=True))


def _erase_or_defer(orders: QuerySet[Order]) -> None:
    locked = list(orders.select_for_update().order_by("pk"))
    still_open = set(unsettled(orders))
    for order in locked:
        if order in still_open:
            states.update(order, awaits_erasure=True)
        else:
            _erase(order)


def _erase(order: Order) -> None:
    # Its address need not be the member's own.
    Mail.objects.filter(to=order.email, body__contains=order.secret, due_at=None).delete()
    erased = CONTACT if order.paid_at else CONTACT | BUYER
    # A late payment is then given back, rather than reviving an order that has no address.
    states.update(order, **erased, secret=new_secret(), has_expired=False, awaits_erasure=False)
    order.stripe_sessions.filter(check_at=None).update(parameters={}, action_url="")
