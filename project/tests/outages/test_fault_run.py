"""The checks of `benchmarks.faults` pass on a sound database, and each can fail."""

from types import SimpleNamespace

import pytest

from benchmarks import faults, visitors
from benchmarks.faults import Sent
from messenger.conversations.services import send_message
from shop.orders.services import cancel_as_buyer


def test_each_check_of_the_database_sees_its_fault(make_book, make_order, ann, bob):
    book, ledger = make_book("a", stock=10), faults.Ledger()
    for note in "abcd":
        order = make_order({book: 2}, member=ann, note=note)
        ledger.placed[note] = order.number
    cancel_as_buyer(order)
    ledger.cancelled.add(order.number)
    for text in "123":
        send_message(sender=ann, recipient=bob, text=text, key=text)

    def found():
        messages = faults.stored_message_faults("bob", [Sent("ann", n) for n in (1, 2, 3)])
        return faults.stock_faults({"a": 10}) | faults.order_faults(ledger) | messages

    assert set(found().values()) == {0}
    faults.sabotage_database(ledger)
    assert [name for name, times in found().items() if not times] == []


def test_a_visitor_asks_again_after_a_503_or_a_500_and_counts_the_500(monkeypatch):
    monkeypatch.setattr(visitors, "PAUSE_SECONDS", 0)
    statuses, mishaps = iter([503, 500, 200, 401]), []
    program = visitors.Program(SimpleNamespace(port=0), "ann", "token", mishaps)
    program.api.ask = lambda *request: (
        SimpleNamespace(status=next(statuses), getheader=lambda name, default: default),
        b"{}",
    )
    program.prove_access()
    assert (mishaps.count(visitors.SERVER_ERRORS), mishaps.count("requests retried")) == (1, 2)
    with pytest.raises(visitors.SignedOut):
        program.prove_access()
