"""Random sales, cancellations, refunds, deliveries, counts and merges, against a model shop."""

import random
import secrets
from collections import Counter
from contextlib import suppress

import pytest
from django.db.models import Sum

from core.errors import Refusal
from shop.cart.cart import Cart
from shop.catalogue import stock
from shop.catalogue.models import Book, Edition
from shop.catalogue.summary import editions_by_book, summarize
from shop.counter import queries
from shop.counter import services as counter
from shop.counter.models import Sheet
from shop.merges.services import merge_books, split_off
from shop.orders import refunds, services
from shop.orders.models import HOLDING_STOCK, Order, OrderLine, Payment

STEPS = 120


class Shop:
    """`copies` is what is physically in the shop, by edition id."""

    def __init__(self, seed, make_order, member):
        self.chance, self.make_order, self.member = random.Random(seed), make_order, member
        self.copies = dict(Edition.objects.values_list("pk", "stock"))

    def any(self, rows):
        return self.chance.choice(list(rows.order_by("pk")))

    def some(self):
        return {self.any(Edition.objects): self.chance.randint(1, 3) for _ in range(2)}

    def order(self):
        Cart.of_member(self.member).subtract(Cart.of_member(self.member).lines())
        self.make_order(self.some(), member=self.member)

    def pay(self):
        services.record_payment(self.any(Order.objects.filter(paid_at=None)))

    def collect(self):
        services.mark_collected(order := self.any(Order.objects.filter(status="placed")))
        for line in order.lines.all():
            self.copies[line.edition_id] -= line.kept_quantity

    def sell(self):
        sold = {edition.pk: count for edition, count in self.some().items()}
        counter.sell(sold, Payment.CASH, key=secrets.token_hex(), by=self.member)
        for pk, count in sold.items():
            self.copies[pk] -= count

    def cancel(self):
        services.cancel_order(self.any(Order.objects.filter(status="placed")))

    def refund(self):
        line = self.any(OrderLine.objects.exclude(order__paid_at=None))
        has_left = line.order.status not in HOLDING_STOCK
        refunds.issue_refund(line.order, key=secrets.token_hex(), quantities={line.pk: 1})
        self.copies[line.edition_id] += has_left

    def deliver(self):
        sheet, arrived = Sheet(kind="delivery", key=secrets.token_hex(16)), self.some()
        for edition, count in arrived.items():
            counter.put(sheet, edition, count)
            self.copies[edition.pk] += count
        counter.finish_stock(sheet, by=self.member, note="")

    def count(self):
        """A copy is stolen or found. The shop goes on selling before the count is finished."""
        sheet, edition = Sheet(kind="count", key=secrets.token_hex(16)), self.any(Edition.objects)
        self.copies[edition.pk] += self.chance.choice([1, -1] if edition.stock > 3 else [1])
        counter.put(sheet, edition, self.copies[edition.pk])
        with suppress(Refusal):
            self.sell()
        counter.finish_stock(sheet, by=self.member, note="")

    def merge(self):
        books = Book.objects.unmerged()
        merge_books(kept := self.any(books), [self.any(books.exclude(pk=kept.pk))])

    def split(self):
        split_off(self.any(Edition.objects))

    def check(self):
        editions = list(Edition.objects.annotate(ledger=Sum("movements__change", default=0)))
        assert [each.stock for each in editions] == [each.ledger for each in editions], "ledger"
        assert {e.pk: count for e, count in queries.on_shelves(editions).items()} == self.copies
        waiting = OrderLine.objects.filter(awaited__gt=0)
        assert not waiting.filter(edition__stock__gt=0).exists()
        assert set(Order.objects.filter(is_waiting=True)) == {line.order for line in waiting}
        by_book = editions_by_book(books := list(Book.objects.all()))
        assert [book.sku for book in books if summarize(book, by_book[book.pk])] == []


ACTIONS = [
    "order",
    "order",
    "order",
    "pay",
    "collect",
    "sell",
    "cancel",
    "refund",
    "deliver",
    "count",
    "merge",
    "split",
]


@pytest.fixture
def run(make_book, make_order, ann, next_month):
    for sku in "ab":
        make_book(sku, stock=8)
    for sku in "cd":
        make_book(sku, stock=0, release_date=next_month, preorder_limit=30)

    def steps(seed):
        shop, done = Shop(seed, make_order, ann), Counter()
        for _ in range(STEPS):
            action = shop.chance.choice(ACTIONS)
            with suppress(Refusal, IndexError):  # Or there is nothing to choose from.
                getattr(shop, action)()
                done[action] += 1
            shop.check()
        return done

    return steps


@pytest.mark.parametrize("seed", [1, 2])
def test_stock_is_always_the_sum_of_the_ledger_and_what_is_in_the_shop(run, seed):
    assert run(seed).keys() == set(ACTIONS)


def test_it_notices_a_change_without_a_movement(run, monkeypatch):
    monkeypatch.setattr(stock, "add_to_ledger", lambda movements: None)
    with pytest.raises(AssertionError, match="ledger"):
        run(1)
