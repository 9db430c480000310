"""A shelf as a list: in its member's order, with notes. The shop's lists are its staff picks."""
