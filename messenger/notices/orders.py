"""Telling a buyer what has become of an order."""

from datetime import timedelta

from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from messenger.notices.models import Bookmark
from messenger.notices.notifying import notify
from shop.orders.models import OrderEvent, Payment

Kind = OrderEvent.Kind

TEXTS = {
    Kind.PAID: _("Your payment for order %(number)s has arrived."),
    Kind.READY: _("Order %(number)s is ready to collect."),
    Kind.SHIPPED: _("Order %(number)s is on its way. %(detail)s"),
    Kind.CANCELLED: _("The shop cancelled order %(number)s. %(detail)s"),
    Kind.EXPIRED: _("Order %(number)s was not paid in time, and is cancelled."),
    Kind.REFUND: _("A refund on order %(number)s: %(detail)s"),
}
# No transaction stays open this long, so every id below an event of this age has committed.
SETTLES_IN = timedelta(minutes=15)


def announce(event: OrderEvent) -> None:
    """With whatever was missed before it, so that "ready" never follows "cancelled"."""
    if _is_news(event):
        for each in event.order.events.filter(kind__in=TEXTS, pk__lte=event.pk):
            _tell(each)


def announce_missed() -> None:
    """Reads the latest events again on every run, since a lower id may commit later."""
    bookmark, settled = Bookmark.of("order events"), timezone.now() - SETTLES_IN
    events = OrderEvent.objects.filter(pk__gt=bookmark.last_id).select_related("order__member")
    for event in events.order_by("pk"):
        _tell(event)
        if event.at < settled:
            bookmark.move_to(event.pk)


def _is_news(event: OrderEvent) -> bool:
    """Not what the buyer did, or saw happen at the counter or on the payment page."""
    order = event.order
    if order.member_id is None or event.kind not in TEXTS:
        return False
    if event.kind in (Kind.PAID, Kind.EXPIRED):
        return order.payment == Payment.TRANSFER and bool(order.total)
    if event.kind == Kind.CANCELLED:
        return event.by_id != order.member_id
    return True


def _tell(event: OrderEvent) -> None:
    order = event.order
    if _is_news(event) and order.member:
        text = TEXTS[Kind(event.kind)] % {"number": order.number, "detail": event.detail}
        url = order.get_absolute_url()
        notify(order.member, kind="order", key=str(event.pk), text=text.strip(), url=url)
