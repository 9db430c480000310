"""What to order from publishers, judged by what readers ask for, shelve, view and buy."""
