"""A club reads a book: its schedule, and the progress that its members share."""
