"""What happens to orders when a member is confirmed."""

from typing import Any

from allauth.account.models import EmailAddress

from accounts.models import Member
from accounts.services import lock_members
from core.db import atomic_write
from shop.orders import queries
from shop.orders.models import Order


@atomic_write
def claim_guest_orders(email_address: EmailAddress, **signal: Any) -> None:
    """When a member confirms an address, the guests' orders that named it become theirs."""
    lock_members(email_address.user)
    unowned = Order.objects.filter(member=None)
    numbers = [order.pk for order in queries.orders_with_email(email_address.email, unowned)]
    unowned.filter(pk__in=numbers).update(member=email_address.user)


def confirm_own_orders(member: Member, **signal: Any) -> None:
    """What the member ordered while signed in no longer counts as an unconfirmed buyer's."""
    own = list(queries.orders_placed_by(member).values_list("pk", flat=True))
    Order.objects.filter(pk__in=own).update(placed_from="")
