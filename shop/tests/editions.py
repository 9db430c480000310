"""For tests whose books have one print edition, and perhaps an e-book."""

from shop.catalogue.edits import Edit
from shop.catalogue.models import Book, Edition
from shop.catalogue.queries import edition_or_404
from shop.catalogue.services import save_books


def printed(book):
    return book if isinstance(book, Edition) else edition_or_404(book.sku)


def ebook(book):
    return edition_or_404(book.sku, "ebook")


def change_books(books=None, **values):
    """As `books.update`, but through the catalogue, so a price or stock goes to the edition."""
    books = Book.objects.all() if books is None else books
    save_books([Edit(book.sku, values) for book in books])


def ledger(sku):
    """Its movements, which must sum to its stock."""
    edition = Edition.objects.get(sku=sku)
    movements = list(edition.movements.order_by("pk").values_list("change", "reason"))
    assert sum(change for change, _reason in movements) == edition.stock
    return movements


def stock(sku):
    return sum(change for change, _reason in ledger(sku))
