"""The names of the cache's versions. `project.events` says which tables each topic covers."""

# Whatever a card, a book's names or the frame of a page shows.
CATALOGUE = "catalogue"
# Which books a search finds, and in what order.
SEARCH = "search"
# Members' ratings, reviews and clubs.
READERS = "readers"


def of_book(pk: int) -> str:
    """For what only this book's page shows, such as its stock or a review."""
    return f"book:{pk}"
