"""Writing, reading, liking and complaining about reviews, and a book's average rating."""
