"""Taking copies out of stock for an order, and putting them back."""

from collections.abc import Iterable, Mapping

from django.db.models import F

from shop.catalogue.models import Book, Format
from shop.orders.models import HOLDING_STOCK, OrderLine


def copies(lines: Iterable[OrderLine]) -> dict[int, int]:
    """The printed copies that have not been refunded, by book."""
    return {
        line.book_id: line.kept_quantity for line in lines if line.book_id and not line.is_ebook
    }


def take(wanted: Mapping[int, int]) -> bool:
    """All of them, or none."""
    books = Book.objects.filter(pk__in=wanted).order_by("pk").select_for_update()
    if any(stock < wanted[pk] for pk, stock in books.values_list("pk", "stock")):
        return False
    remove(wanted)
    return True


def remove(wanted: Mapping[int, int]) -> None:
    """For a caller that has locked the books, and seen that there are enough."""
    for pk in sorted(wanted):
        Book.objects.filter(pk=pk).update(stock=F("stock") - wanted[pk])


def put_back(returned: Mapping[int, int]) -> None:
    for pk in sorted(returned):  # The order in which every writer locks books.
        Book.objects.filter(pk=pk).update(stock=F("stock") + returned[pk])


def skus_set_aside() -> set[str]:
    """The books of which some copies are out of stock but still in the shop."""
    lines = OrderLine.objects.filter(order__status__in=HOLDING_STOCK, format=Format.PRINT)
    return set(lines.values_list("sku", flat=True))
