"""Taking copies out of stock for an order, and putting them back.

Books are always written in id order, which is the order in which every writer locks them.
"""

from collections.abc import Iterable, Mapping

from django.db.models import F

from shop.catalogue.models import Book, Format
from shop.orders.models import HOLDING_STOCK, Order, OrderLine


def printed_copies(lines: Iterable[OrderLine]) -> dict[int, int]:
    """The printed copies that have not been refunded, by book."""
    return {
        line.book_id: line.kept_quantity for line in lines if line.book_id and not line.is_ebook
    }


def remove(copies: Mapping[int, int]) -> None:
    """The caller has locked the books, and has checked that there are enough."""
    for pk in sorted(copies):
        Book.objects.filter(pk=pk).update(stock=F("stock") - copies[pk])


def put_back(copies: Mapping[int, int]) -> None:
    for pk in sorted(copies):
        Book.objects.filter(pk=pk).update(stock=F("stock") + copies[pk])


def release(order: Order) -> None:
    put_back(printed_copies(order.lines.all()))


def reserve_again(order: Order) -> bool:
    """Takes all the copies of an expired order. Returns False, and takes none, if any is gone."""
    lines = list(order.lines.all())
    if not all(line.book_id for line in lines):
        return False
    wanted = printed_copies(lines)
    books = Book.objects.filter(pk__in=wanted).order_by("pk").select_for_update()
    if any(stock < wanted[pk] for pk, stock in books.values_list("pk", "stock")):
        return False
    remove(wanted)
    return True


def reserved_skus() -> set[str]:
    """The books of which some copies are ordered but still in the shop."""
    lines = OrderLine.objects.filter(order__status__in=HOLDING_STOCK, format=Format.PRINT)
    return set(lines.values_list("sku", flat=True))
