from core.db import atomic_write
from shop.orders import history, states
from shop.orders.models import Order, OrderEvent


@atomic_write
def note_once(order: Order, text: str) -> None:
    """Tells staff, in the order's history. A retry or a repeated event adds nothing."""
    states.lock(order)
    if not order.events.filter(kind=OrderEvent.Kind.NOTE, detail=text).exists():
        history.record(order, OrderEvent.Kind.NOTE, detail=text)
