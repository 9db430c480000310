"""What the catalogue itself offers for partly typed text."""

from collections.abc import Iterator
from typing import NamedTuple

from shop.catalogue.models import Book
from shop.search.finding import as_you_type
from shop.suggesting import spelling
from shop.suggesting.models import MAX_TEXT

BOOKS = 8
BOOKS_WHILE_COMPOSING = 30


class Match(NamedTuple):
    book: Book
    # Those of its title, authors and series that continue the text.
    names: list[str]


def matches(text: str) -> list[Match]:
    """The best listed books, best first."""
    found = list(_matches(as_you_type(text, BOOKS), text))
    if any(match.names for match in found) or not spelling.ends_in_hangul(text):
        return found
    wider = _matches(as_you_type(spelling.settled(text), BOOKS_WHILE_COMPOSING), text)
    return [match for match in wider if match.names][:BOOKS] or found


def completions(text: str, found: list[Match]) -> list[str]:
    """Names that begin with the text come first. If no name holds it, as with a typo, titles do."""
    typed = spelling.key(text)
    names = [name for match in found for name in match.names]
    names.sort(key=lambda name: not spelling.key(name).startswith(typed))
    titles = [match.book.cover_title for match in found]
    return [name for name in names or titles if len(name) <= MAX_TEXT]


def _matches(ids: list[int], text: str) -> Iterator[Match]:
    typed = spelling.key(text)

    def fits(name: str) -> bool:
        return spelling.continues(typed, spelling.key(name))

    for book, series in _books(ids):
        title = book.cover_title if fits(book.cover_title) or fits(series) else book.title
        yield Match(book, list(filter(fits, [title, series, *book.byline.split(", ")])))


def _books(ids: list[int]) -> list[tuple[Book, str]]:
    books = Book.objects.listed().filter(pk__in=ids)
    rows = books.values_list("pk", "sku", "title", "byline", "cover", "series__name")
    found = {
        pk: (Book(pk=pk, sku=sku, title=title, byline=byline, cover=cover), series or "")
        for pk, sku, title, byline, cover, series in rows
    }
    return [found[pk] for pk in ids if pk in found]
