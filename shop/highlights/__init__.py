"""A member's private highlights and notes, and the short passages that they share."""
