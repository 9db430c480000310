"""A stock figure that was edited on a form or in an export, while sales went on."""

from typing import Any

from core.db import atomic_write
from shop.catalogue.models import MAX_STOCK, AppliedEdit, Book


def moved(stock: int, typed: int, seen: dict[str, Any]) -> int:
    """The stock, moved as far as `typed` is from the figure in `seen`, which is then updated."""
    if typed == seen["stock"]:
        return stock
    # What could not be taken off, since it was sold, is not given back by a later correction.
    wanted = stock + typed - seen["stock"] - seen.get("short", 0)
    seen.update(stock=typed, short=max(0, -wanted))
    return min(max(0, wanted), MAX_STOCK)


@atomic_write
def after_edit(book: Book, *, shown: int, typed: int, key: str) -> int:
    """The figure to save in this transaction. `key` names the form, which may be sent again."""
    stock = Book.objects.select_for_update().values_list("stock", flat=True).get(pk=book.pk)
    edit, _ = AppliedEdit.objects.get_or_create(
        book=book, key=key, defaults={"cells": {"stock": shown}}
    )
    stock = moved(stock, typed, edit.cells)
    edit.save()
    return stock
