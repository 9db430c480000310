"""The signals that the storefront sends."""

from django.dispatch import Signal

# Sent before the currency changes without an exchange rate. A receiver refuses by raising Conflict.
currency_changing = Signal()
