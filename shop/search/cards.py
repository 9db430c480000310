"""The books of a page of results, with just what their cards show."""

from shop.catalogue.models import Book

COLUMNS = (
    "id, sku, title, byline, cover, price, ebook_price, ebook_file, has_chapters, stock, is_listed"
)
LISTED_BOOKS = f"SELECT {COLUMNS} FROM {Book._meta.db_table} WHERE is_listed"


def books_for_cards(ids: list[int]) -> list[Book]:
    """As `Book.objects.in_order`, where building the query takes longer than running it."""
    if not ids:
        return []
    books = Book.objects.raw(f"{LISTED_BOOKS} AND id IN ({', '.join(['%s'] * len(ids))})", ids)
    found = {book.pk: book for book in books}
    return [found[pk] for pk in ids if pk in found]
