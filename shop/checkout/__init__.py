"""Turning a cart into an order: delivery, payment, shipping rates, tax and the bill."""
