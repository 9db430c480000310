"""The mail that an order's events cause."""

from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from accounts import outbox
from core.links import absolute
from shop.orders.models import Order, OrderEvent, Payment, Status, standing_ebooks
from shop.storefront.models import Storefront

Kind = OrderEvent.Kind

SUBJECTS = {
    Kind.PLACED: _("We have your order %(number)s"),
    Kind.PAID: _("Your receipt for order %(number)s"),
    Kind.READY: _("Order %(number)s is ready to collect"),
    Kind.SHIPPED: _("Order %(number)s is on its way"),
    Kind.TRACKING: _("New tracking for order %(number)s"),
    Kind.CANCELLED: _("Order %(number)s is cancelled"),
    Kind.EXPIRED: _("Order %(number)s was not paid in time"),
    Kind.REFUND: _("A refund on order %(number)s"),
}
SHOP_SUBJECTS = {
    Kind.PLACED: _("New order %(number)s"),
    Kind.PAID: _("New order %(number)s"),
    Kind.CANCELLED: _("The buyer cancelled order %(number)s"),
    Kind.REFUND_FAILED: _("A refund on order %(number)s failed"),
}


def announce(event: OrderEvent) -> None:
    order, shop = event.order, Storefront.load()
    if order.email and _concerns_buyer(event):
        _queue(event, shop, to=order.email, reply_to=shop.email, for_shop=False)
    if shop.email and _concerns_shop(event):
        _queue(event, shop, to=shop.email, reply_to=order.email, for_shop=True)


def _is_abandoned(order: Order) -> bool:
    """Someone who went to pay online and did not has ordered nothing, as they see it."""
    is_unpaid = order.payment == Payment.STRIPE and not order.paid_at
    return is_unpaid and not order.stripe_sessions.is_clearing()


def _concerns_buyer(event: OrderEvent) -> bool:
    is_free_order = event.kind == Kind.PLACED and not event.order.total  # Its receipt follows.
    return event.kind in SUBJECTS and not _is_abandoned(event.order) and not is_free_order


def _concerns_shop(event: OrderEvent) -> bool:
    order = event.order
    if _is_abandoned(order):
        return False
    if event.kind == Kind.CANCELLED:
        return event.by is None or event.by == order.member
    if event.kind == Kind.PAID:
        return order.payment == Payment.STRIPE and order.status != Status.CANCELLED
    return event.kind in SHOP_SUBJECTS


def _queue(event: OrderEvent, shop: Storefront, *, to: str, reply_to: str, for_shop: bool) -> None:
    order = event.order
    page = reverse("admin:shop_order_change", args=[order.pk]) if for_shop else order.private_url
    subject = (SHOP_SUBJECTS if for_shop else SUBJECTS)[Kind(event.kind)] % {"number": order.number}
    facts = {"event": event, "order": order, "shop": shop, "link": absolute(page)}
    opens_ebooks = event.kind == Kind.PAID and standing_ebooks(order.lines.all()).exists()
    body = render_to_string(
        "shop/mail/to_shop.txt" if for_shop else "shop/mail/to_buyer.txt",
        facts | {"subject": subject, "library": opens_ebooks and absolute(reverse("shop:library"))},
    )
    headers = {"Reply-To": reply_to} if reply_to else {}
    outbox.queue(to=to, subject=subject, body=body, sender_name=shop.name, headers=headers)
