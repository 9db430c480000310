"""What lower apps say after a commit. `tasks.send_missed_notices` finds whatever is not heard."""

from typing import Any

from django.dispatch import receiver

from messenger.notices import followers, orders
from shop.orders.history import order_changed
from shop.orders.models import OrderEvent
from social.graph import follow_began
from social.models import Follow


@receiver(follow_began)
def _follow_began(follow: Follow, **signal: Any) -> None:
    followers.announce(follow)


@receiver(order_changed)
def _order_changed(event: OrderEvent, **signal: Any) -> None:
    orders.announce(event)
