"""Carts, which live in Redis, and the lines that members save for later."""
