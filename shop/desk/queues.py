"""The orders that wait for someone. The first screen and the list's filter share them."""

from typing import NamedTuple

from django.db.models import Q, QuerySet
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from shop.orders import models
from shop.orders.models import Order, Refund, Status

OWED = Refund.objects.filter(state__in=[Refund.State.PENDING, Refund.State.FAILED])


class Queue(NamedTuple):
    name: str
    title: StrOrPromise
    when_empty: StrOrPromise
    condition: Q

    def orders(self) -> QuerySet[Order]:
        """Whoever has waited longest comes first."""
        return Order.objects.filter(self.condition).order_by("number")


TO_PACK = Queue(
    "to-pack", _("To pack"), _("Nothing to pack."), Q(status=Status.PLACED, is_disputed=False)
)
READY = Queue(
    "ready",
    _("Ready to collect"),
    _("Nothing is waiting."),
    Q(status=Status.READY, is_disputed=False),
)
UNPAID = Queue("unpaid", _("Unpaid"), _("No payment is awaited."), models.UNPAID)
TO_PAY_BACK = Queue(
    "refunds", _("Refunds to pay back"), _("Nothing is owed."), Q(pk__in=OWED.values("order"))
)
QUEUES = {queue.name: queue for queue in (TO_PACK, READY, UNPAID, TO_PAY_BACK)}
