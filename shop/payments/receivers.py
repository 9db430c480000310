"""Tells Stripe soon after an order that is paid online has changed."""

from typing import Any

from django.dispatch import receiver

from core.jobs import start_soon
from shop.orders.models import OrderEvent, Payment, Status
from shop.orders.signals import order_changed
from shop.payments import tasks


@receiver(order_changed)
def follow_up_soon(event: OrderEvent, **ignored: Any) -> None:
    if event.order.payment == Payment.STRIPE and event.order.status != Status.PENDING:
        start_soon(tasks.follow_up, event.order_id)
