"""Comments in a book's margin, which nobody sees before they have read that far."""
