"""Tax rates, by where an order goes."""
