"""Orders whose address nobody has vouched for: whose they are, and what mail they may cause."""

from typing import Any

from allauth.account.models import EmailAddress
from django.db.models import Q, QuerySet
from django.template.loader import render_to_string
from django.utils.translation import gettext as _

from accounts import mail
from accounts.mail import canonical_mailbox
from accounts.models import Member
from accounts.services import lock_members
from core.db import atomic_write
from core.http import absolute_url
from core.redis.rate_limit import Rate, client_network, count_call, record_call
from core.text import digest
from shop.orders.models import Order, OrderEvent
from shop.storefront.models import Storefront

MAILS_FROM_A_NETWORK = Rate.parse("15/day")
MAILS_TO_AN_ADDRESS = Rate.parse("6/day")
LINK_REQUESTS_FROM_A_NETWORK = Rate.parse("10/day")
LINKS_TO_AN_ADDRESS = Rate.parse("3/day")
LINKS_IN_A_MAIL = 20

# Only a stranger's order has `placed_from`. It stays a stranger's though it names a member's
# address and so is listed among theirs, since anyone can type that address.
STRANGERS = Q(member=None) | Q(member__is_confirmed=False) | ~Q(placed_from="")


def is_strangers(order: Order) -> bool:
    return bool(order.placed_from) or not (order.member and order.member.is_confirmed)


def is_to_own_address(order: Order) -> bool:
    """A confirmed member placed it, and gave their account's address."""
    member = order.member
    return bool(member and member.email.lower() == order.email.lower()) and not is_strangers(order)


def owner_of(email: str) -> Member | None:
    """The member who has confirmed this address."""
    found = EmailAddress.objects.filter(email=email.lower(), verified=True, user__is_active=True)
    # MySQL would also take "ánn@" for "ann@".
    return next((row.user for row in found if row.email.lower() == email.lower()), None)


def _sent_to(email: str, orders: QuerySet[Order]) -> list[Order]:
    found = orders.filter(email__iexact=email, awaits_erasure=False)
    return [order for order in found if order.email.lower() == email.lower()]


@atomic_write
def claim_orders(email_address: EmailAddress, **signal: Any) -> None:
    """When a member confirms an address, the guests' orders that named it become theirs."""
    lock_members(email_address.user)
    unowned = Order.objects.filter(member=None)
    numbers = [order.pk for order in _sent_to(email_address.email, unowned)]
    unowned.filter(pk__in=numbers).update(member=email_address.user)


def trust_own_orders(member: Member, **signal: Any) -> None:
    """When a member is confirmed, what they ordered while signed in is no longer a stranger's."""
    own = list(placed_by(member).values_list("pk", flat=True))
    Order.objects.filter(pk__in=own).update(placed_from="")


def placed_by(member: Member) -> QuerySet[Order]:
    """Without those that a guest placed in their name."""
    return member.orders.filter(events__kind=OrderEvent.Kind.PLACED, events__by=member)


def may_mail(event: OrderEvent) -> bool:
    """Whether to tell the buyer. It counts the mails that anyone could cause at no cost."""
    order, by = event.order, event.by
    is_by_staff = by and by.is_staff and by != order.member
    if order.is_really_paid or is_by_staff or is_to_own_address(order):
        return True
    sender = order.placed_from or f"member:{order.member_id}"
    return _is_within(f"order-mail-from:{sender}", MAILS_FROM_A_NETWORK) and _is_within(
        f"order-mail-to:{digest(canonical_mailbox(order.email))}", MAILS_TO_AN_ADDRESS
    )


def _is_within(caller: str, rate: Rate) -> bool:
    counted = record_call(caller, rate)
    return counted is None or not counted.is_over


@atomic_write
def send_links(email: str, *, client_address: str) -> None:
    """Mails the links to an address's latest orders. The caller cannot tell if there are any."""
    count_call(f"order-links-from:{client_network(client_address)}", LINK_REQUESTS_FROM_A_NETWORK)
    orders = _sent_to(email, Order.objects.all())[:LINKS_IN_A_MAIL]
    if orders and _is_within(
        f"order-links-to:{digest(canonical_mailbox(email))}", LINKS_TO_AN_ADDRESS
    ):
        shop = Storefront.load()
        links = [(order, absolute_url(order.private_url)) for order in orders]
        mail.queue_mail(
            to=orders[0].email,
            subject=_("The links to your orders"),
            body=render_to_string("shop/mail/order_links.txt", {"links": links, "shop": shop}),
            sender_name=shop.name,
            headers={"Reply-To": shop.email} if shop.email else {},
        )
