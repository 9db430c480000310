"""The names of the cache's versions. `project.events` says which tables each topic covers."""

from zlib import crc32

# Whatever a card, a book's names or the frame of a page shows.
CATALOGUE = "catalogue"
# Which books a search finds, and in what order.
SEARCH = "search"
# Members' ratings, reviews and clubs.
READERS = "readers"


def of_book(sku: str) -> str:
    """For what only this book's page shows, such as its stock or a review."""
    sku = sku.rstrip(" ")  # MySQL finds the same book with spaces after its SKU.
    # Books share a few thousand versions, so that made-up addresses cannot fill Redis.
    return f"book:{crc32(sku.encode(errors='replace')) % 4096}"
