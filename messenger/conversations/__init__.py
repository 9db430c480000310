"""Direct messages, groups, and conversations about an order."""
