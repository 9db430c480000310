"""The signals that checkout sends."""

from django.dispatch import Signal

# Sent with `request` and `order` when a page has placed it, and not again for a double submit.
order_placed = Signal()
