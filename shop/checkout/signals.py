"""The signals that checkout sends."""

from django.dispatch import Signal

# Sent with `request` when a page has placed an order, and not again for a double submit.
order_placed = Signal()
