"""Shipping rates, by zone and weight."""
