"""Finding books by words and tags."""

from django.dispatch import Signal

from shop.catalogue.search import books_matching

# Sent for the first page of a search that found something, with `request`, `text` as it was
# typed, and `corrected`.
searched = Signal()


def as_you_type(text: str, limit: int) -> list[int]:
    """The best listed books for a partly typed query."""
    books = books_matching(text[:200])
    return [] if books is None else list(books.listed().values_list("pk", flat=True)[:limit])
