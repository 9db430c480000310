"""Finding books by words or by ISBN."""

from django.utils.translation import gettext as _

from core.errors import Invalid
from core.text import fold
from shop.catalogue.isbn import read_isbn
from shop.catalogue.models import Book, BookQuerySet

MAX_QUERY_LENGTH = 200


def search_text(book: Book) -> str:
    return fold(f"{book.title} {book.byline} {book.isbn}")


def books_matching(query: str = "", isbn: str = "") -> BookQuerySet | None:
    """Books whose title, authors or ISBN hold every word. None when nothing is asked."""
    if len(query) > MAX_QUERY_LENGTH:
        raise Invalid(_("Search for at most %(limit)d characters.") % {"limit": MAX_QUERY_LENGTH})
    try:
        words = [read_isbn(query, restore_zeros=False)]
    except Invalid:
        words = fold(query).split()
    if not words and not isbn:
        return None
    books = Book.objects.filter(isbn=read_isbn(isbn)) if isbn else Book.objects.all()
    for word in words:
        books = books.filter(search_text__contains=word)
    return books
