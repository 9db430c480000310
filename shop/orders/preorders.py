"""Filling pre-orders: printed ones as copies arrive, and e-books on their release day."""

from collections.abc import Collection
from typing import Any

from django.utils import timezone

from core.db import atomic_write
from shop.catalogue import bulk
from shop.catalogue.models import Edition, Format, Reason, StockMovement
from shop.catalogue.stock import lock_editions, move_stock
from shop.chapters.queries import copies_of
from shop.orders import states
from shop.orders.models import Order, OrderEvent, OrderLine
from shop.orders.signals import preorder_filled


def fill_preorders(editions: Collection[Edition], **signal: Any) -> None:
    """Gives new copies to the oldest orders, in the transaction that brought them in.

    So nobody can buy one first. The orders themselves are updated after the commit, by
    `end_wait`, because an order must not be locked after a book.
    """
    by_id, left = {each.pk: each for each in editions}, {each.pk: each.stock for each in editions}
    waiting = OrderLine.objects.filter(edition__in=by_id, awaited__gt=0).select_related("order")
    movements, filled = [], []
    for line in waiting.order_by("order_id", "pk"):
        assert line.edition_id
        if count := min(line.awaited, left[line.edition_id]):
            left[line.edition_id] -= count
            line.awaited -= count
            filled.append(line)
            movements.append(
                StockMovement(
                    edition=by_id[line.edition_id],
                    change=-count,
                    reason=Reason.SALE,
                    order_number=line.order_id,
                )
            )
    bulk.update_columns((line, ["awaited"]) for line in filled)
    move_stock(movements)
    for order in dict.fromkeys(line.order for line in filled if not line.awaited):
        preorder_filled.send(order)


@atomic_write
def end_wait(order: Order) -> None:
    """Once all of an order's printed copies have come, it can be packed. The buyer is told."""
    states.lock(order)
    if order.is_waiting and not states.update_waiting(order):
        states.record_event(order, OrderEvent.Kind.ARRIVED)


def release_ebooks() -> None:
    waiting = OrderLine.objects.filter(format=Format.EBOOK, awaited__gt=0).exclude(book=None)
    due = list(waiting.exclude(edition__release_date__gt=timezone.localdate()))
    copies = copies_of({line.book_id for line in due if line.book_id})
    readable = {pk for pk, copy in copies.items() if copy.kind}  # A draft opens nothing.
    for line in due:
        if line.book_id in readable:
            _release(line)


@atomic_write
def _release(line: OrderLine) -> None:
    order = line.order
    states.lock(order)
    lock_editions([line.edition_id or 0])
    if not OrderLine.objects.filter(pk=line.pk, awaited__gt=0).update(awaited=0):
        return
    states.update_waiting(order)
    states.deliver_if_only_ebooks(order)
    if order.paid_at:
        states.record_event(order, OrderEvent.Kind.RELEASED, detail=line.title)
