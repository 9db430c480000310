"""What the fault run holds against the database at its end. Import it once Django is set up."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from django.db.models import F, Sum

from benchmarks.message_faults import Received, Sent, faults
from messenger.conversations.models import Message
from messenger.inbox.models import Delivery
from shop.models import Book
from shop.orders.models import Order, OrderLine, Status


@dataclass
class Ledger:
    """What buyers were told. Each attempt to order has a note of its own."""

    placed: dict[str, int] = field(default_factory=dict)
    refused: set[str] = field(default_factory=set)
    cancelled: set[int] = field(default_factory=set)


def stock_faults(opening: Mapping[str, int]) -> dict[str, int]:
    lines = OrderLine.objects.exclude(order__status=Status.CANCELLED).order_by()
    sold = dict(lines.values_list("sku").annotate(Sum("quantity")))
    stock = dict(Book.objects.values_list("sku", "stock"))
    astray = (abs(stock[sku] + sold.get(sku, 0) - copies) for sku, copies in opening.items())
    return {"copies gained or lost": sum(astray)}


def order_faults(ledger: Ledger) -> dict[str, int]:
    stored = set(Order.objects.values_list("note", "number"))
    notes = Counter(note for note, _number in stored)
    cancelled = Order.objects.filter(status=Status.CANCELLED).values_list("number", flat=True)
    return {
        "orders missing": len(ledger.placed.items() - stored),
        "orders doubled": notes.total() - len(notes),
        "orders refused yet placed": len(ledger.refused & notes.keys()),
        "cancellations missing or unasked": len(ledger.cancelled ^ set(cancelled)),
    }


def stored_message_faults(recipient: str, sent: Iterable[Sent]) -> Counter[str]:
    rows = Delivery.objects.filter(inbox__member__username=recipient).exclude(message=None)
    stored = rows.order_by("seq").values_list("seq", "message__sender__username", "message__text")
    return faults(sent, [Received(seq, Sent(name, int(text))) for seq, name, text in stored])


def sabotage(ledger: Ledger) -> None:
    """Needs three orders that stand, and a conversation of three messages."""
    Book.objects.update(stock=F("stock") + 1)
    first, second, third = Order.objects.exclude(status=Status.CANCELLED)[:3]
    Order.objects.filter(pk=first.pk).update(note=second.note)
    Order.objects.filter(pk=third.pk).update(status=Status.CANCELLED)
    ledger.refused.add(third.note)
    conversation = Message.objects.filter(seq=3).values_list("conversation", flat=True)[0]
    one, two, three = Message.objects.filter(conversation=conversation).order_by("seq")[:3]
    one.text, two.text, three.text = two.text, one.text, one.text
    Message.objects.bulk_update([one, two, three], ["text"])
