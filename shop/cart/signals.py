"""The signals that the cart sends."""

from django.dispatch import Signal

# Sent with `request` when a page has put a book in the cart.
added_to_cart = Signal()
