"""The events that orders send."""

from core.outbox import Event
from shop.orders.models import OrderEvent

# For each entry in an order's history.
order_changed = Event("order_changed", OrderEvent)
