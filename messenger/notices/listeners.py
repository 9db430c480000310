"""What lower apps say after a commit. `tasks.send_missed_notices` finds whatever is not heard."""

from typing import Any

from django.db.models.signals import post_save
from django.dispatch import receiver

from messenger.about_orders import staffing
from messenger.models import Message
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


@receiver(post_save, sender=Message)
def _message_stored(instance: Message, created: bool, raw: bool, **signal: Any) -> None:
    if created and not raw:
        staffing.relieve_colleagues(instance)
