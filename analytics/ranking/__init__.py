"""The most viewed books, and the popularity that the shop sorts by."""
