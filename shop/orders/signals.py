"""The events that orders send."""

from core.outbox import Event
from shop.orders.models import Order, OrderEvent

# For each entry in an order's history.
order_changed = Event("order_changed", OrderEvent)

# When one of an order's pre-ordered lines has all its copies.
preorder_filled = Event("preorder_filled", Order)
