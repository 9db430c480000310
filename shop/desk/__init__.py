"""The staff's side of selling: the first screen, the order admin, packing slips and sales."""
