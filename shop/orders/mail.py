"""Mail about orders, to the buyer and to the shop.

Anyone can order with someone else's address, so such mail is rate limited and quotes nothing typed.
"""

import re

from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from accounts import mail
from accounts.models import Member
from core.db import atomic_write
from core.http import absolute_url
from core.redis.rate_limit import Rate, client_network, count_call, record_call
from core.text import digest
from shop.orders import queries
from shop.orders.models import Delivery, Order, OrderEvent, Payment, Status, active_ebooks
from shop.storefront.models import Storefront

Kind = OrderEvent.Kind

MAILS_FROM_A_NETWORK = Rate.parse("15/day")
MAILS_TO_AN_ADDRESS = Rate.parse("6/day")
LINK_REQUESTS_FROM_A_NETWORK = Rate.parse("10/day")
LINKS_TO_AN_ADDRESS = Rate.parse("3/day")
LINKS_IN_A_MAIL = 20

BUYER_SUBJECTS = {
    Kind.PLACED: _("We have your order %(number)s"),
    Kind.PAYMENT_DUE: _("How to pay for order %(number)s"),
    Kind.PAYMENT_FAILED: _("Your payment for order %(number)s failed"),
    Kind.PAID: _("Your receipt for order %(number)s"),
    Kind.ARRIVED: _("Your pre-order %(number)s has arrived"),
    Kind.RELEASED: _("The e-book of order %(number)s is out"),
    Kind.READY: _("Order %(number)s is ready to collect"),
    Kind.SHIPPED: _("Order %(number)s is on its way"),
    Kind.TRACKING: _("New tracking for order %(number)s"),
    Kind.CANCELLED: _("Order %(number)s is cancelled"),
    Kind.EXPIRED: _("Order %(number)s was not paid in time"),
    Kind.REFUND: _("A refund on order %(number)s"),
    Kind.REFUND_OWED: _("Your refund on order %(number)s did not go through"),
    Kind.REFUND_PAID: _("Your refund on order %(number)s is paid"),
    Kind.CHARGED_BACK: _("Your bank took back the payment for order %(number)s"),
}
SHOP_SUBJECTS = {
    Kind.PLACED: _("New order %(number)s"),
    Kind.PAID: _("New order %(number)s"),
    Kind.CANCELLED: _("The buyer cancelled order %(number)s"),
    Kind.REFUND_FAILED: _("A refund on order %(number)s failed"),
    Kind.EXPIRED: _("Order %(number)s was not collected"),
    Kind.DISPUTED: _("The payment for order %(number)s is disputed"),
    Kind.DISPUTE_ENDED: _("The dispute over order %(number)s has ended"),
    Kind.CHARGED_BACK: _("The dispute over order %(number)s is lost"),
}
URGENT = [Kind.REFUND_FAILED, Kind.DISPUTED, Kind.DISPUTE_ENDED, Kind.CHARGED_BACK]
# These mails list the books that the buyer gets, in place of the bill.
HANDING_OVER = [Kind.READY, Kind.SHIPPED, Kind.TRACKING]
# What a mail program may turn into a link. Host names can be written with any of these dots.
LINK = re.compile(r"://|\w[.\u3002\uff0e\uff61]\w\w")


def send_event_mails(event: OrderEvent) -> None:
    if event.order.delivery == Delivery.COUNTER:
        return
    order, shop = event.order, Storefront.load()
    if order.email and _concerns_buyer(event) and _may_mail_buyer(event):
        _queue_event_mail(event, shop, to=order.email, reply_to=shop.email, for_shop=False)
    if _concerns_shop(event):
        for address in _shop_addresses(event, shop):
            _queue_event_mail(event, shop, to=address, reply_to=order.email, for_shop=True)


def _shop_addresses(event: OrderEvent, shop: Storefront) -> list[str]:
    """If the shop has no address, its owners still get the urgent mails."""
    if shop.email:
        return [shop.email]
    owners = Member.objects.filter(is_superuser=True, is_active=True).exclude(email="")
    return [owner.email for owner in owners] if event.kind in URGENT else []


def _is_abandoned(order: Order) -> bool:
    """A buyer who left the payment page without paying believes that they ordered nothing."""
    is_unpaid = order.payment == Payment.STRIPE and not order.paid_at
    return is_unpaid and not order.stripe_sessions.delayed()


def _was_ready(order: Order) -> bool:
    return order.events.filter(kind=Kind.READY).exists()


def _concerns_buyer(event: OrderEvent) -> bool:
    if event.kind == Kind.PAYMENT_FAILED:  # This buyer believes that the books are coming.
        return True
    if event.kind == Kind.REFUND_PAID:
        # This is news only after a failure, and a chargeback has a mail of its own.
        has_failed = event.order.events.filter(kind=Kind.REFUND_OWED).exists()
        return has_failed and not event.order.disputes.exclude(lost_at=None).exists()
    is_free_order = event.kind == Kind.PLACED and not event.order.total  # Its receipt follows.
    return event.kind in BUYER_SUBJECTS and not _is_abandoned(event.order) and not is_free_order


def _concerns_shop(event: OrderEvent) -> bool:
    order = event.order
    if _is_abandoned(order):
        return False
    if event.kind == Kind.CANCELLED:
        return event.by is None or event.by == order.member
    if event.kind == Kind.PAID:
        return order.payment == Payment.STRIPE and order.status != Status.CANCELLED
    if event.kind == Kind.EXPIRED:  # Its books were set aside, and must go back on the shelf.
        return _was_ready(order)
    return event.kind in SHOP_SUBJECTS


def _is_own_address(order: Order) -> bool:
    """A confirmed member placed the order, and gave their account's address."""
    is_same = bool(order.member and order.member.email.lower() == order.email.lower())
    return is_same and not order.has_unconfirmed_buyer


def _may_mail_buyer(event: OrderEvent) -> bool:
    """Counts and limits the mails that anyone could cause at no cost."""
    order, by = event.order, event.by
    is_by_staff = by and by.is_staff and by != order.member
    if order.is_really_paid or is_by_staff or _is_own_address(order):
        return True
    sender = order.placed_from or f"member:{order.member_id}"
    return _is_within(f"order-mail-from:{sender}", MAILS_FROM_A_NETWORK) and _is_within(
        f"order-mail-to:{digest(mail.canonical_mailbox(order.email))}", MAILS_TO_AN_ADDRESS
    )


def _is_within(caller: str, rate: Rate) -> bool:
    counted = record_call(caller, rate)
    return counted is None or not counted.is_over


def _may_quote_buyer(order: Order) -> bool:
    """A spammer could give someone else's address, and a link as the name or the street."""
    if _is_own_address(order):
        return True
    return order.is_really_paid and not any(map(LINK.search, [order.name, *order.address_lines]))


def _queue_event_mail(
    event: OrderEvent, shop: Storefront, *, to: str, reply_to: str, for_shop: bool
) -> None:
    order = event.order
    page = reverse("admin:shop_order_change", args=[order.pk]) if for_shop else order.private_url
    subjects = SHOP_SUBJECTS if for_shop else BUYER_SUBJECTS
    subject = subjects[Kind(event.kind)] % {"number": order.number}
    if order.is_test:
        subject = _("[Test] %(subject)s") % {"subject": subject}
    opened = active_ebooks(order.lines.filter(awaited=0))
    opens_ebooks = event.kind in (Kind.PAID, Kind.RELEASED) and opened.exists()
    context = {
        "event": event,
        "order": order,
        "shop": shop,
        "subject": subject,
        "link": absolute_url(page),
        "library": opens_ebooks and absolute_url(reverse("shop:library")),
        "was_ready": event.kind == Kind.EXPIRED and _was_ready(order),
        "is_handing_over": event.kind in HANDING_OVER,
        "may_quote_buyer": for_shop or _may_quote_buyer(order),
    }
    template = "shop/orders/mail/to_shop.txt" if for_shop else "shop/orders/mail/to_buyer.txt"
    # The templates' tags leave blank lines behind.
    body = re.sub(r"\n{3,}", "\n\n", render_to_string(template, context)).lstrip()
    headers = {"Reply-To": reply_to} if reply_to else {}
    mail.queue_mail(to=to, subject=subject, body=body, sender_name=shop.name, headers=headers)


@atomic_write
def send_order_links(email: str, *, client_address: str) -> None:
    """Mails the links to an address's latest orders. The caller cannot tell if there are any."""
    count_call(f"order-links-from:{client_network(client_address)}", LINK_REQUESTS_FROM_A_NETWORK)
    orders = queries.orders_with_email(email, Order.objects.all())[:LINKS_IN_A_MAIL]
    if orders and _is_within(
        f"order-links-to:{digest(mail.canonical_mailbox(email))}", LINKS_TO_AN_ADDRESS
    ):
        shop = Storefront.load()
        links = [(order, absolute_url(order.private_url)) for order in orders]
        mail.queue_mail(
            to=orders[0].email,
            subject=str(_("The links to your orders")),
            body=render_to_string(
                "shop/orders/mail/order_links.txt", {"links": links, "shop": shop}
            ),
            sender_name=shop.name,
            headers={"Reply-To": shop.email} if shop.email else {},
        )
