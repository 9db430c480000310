from decimal import Decimal as D
from functools import partial

import pytest
from django.db import transaction

from shop.orders import refunds
from shop.orders.models import Invoice, Order
from shop.orders.services import record_payment
from shop.storefront.models import PolicyPage
from shop.tax.models import TaxRate
from shop.tests.checkout.helpers import GUEST, agree, notices, review


def test_an_invoice_and_a_credit_note_stay_as_they_were_issued(
    make_book, make_order, shipping_shop, set_shop, client
):
    set_shop(name="Quill", tax_number="DE123", prices_include_tax=False)
    TaxRate.objects.create(country="DE", percent=7, shipping_percent=19)
    order = make_order({make_book("a"): 2}, delivery="shipping", payment="bank-transfer")
    assert "INV-" not in client.get(order.private_url).text
    record_payment(order), record_payment(order)
    refunds.issue_refund(order, key="k", quantities={order.lines.get().pk: 1}, reason="Torn")
    set_shop(name="Renamed", tax_number="")
    urls = [f"{each.get_absolute_url()}?key={order.secret}" for each in order.invoices.all()]
    assert all(url in client.get(order.private_url).text for url in urls)
    invoice, note = (client.get(url).text for url in urls)
    assert all(
        text in invoice
        for text in (
            "INV-000001",
            "Quill",
            "DE123",
            "Tax at 7% on $20.00",
            "Tax at 19% on $4.00",
            "$26.16",
        )
    )
    assert all(text in note for text in ("CN-000001", "INV-000001", "$10.70", "Torn"))
    assert client.get(urls[0][:-1]).status_code == 404


def test_numbers_have_no_gaps_after_a_race_or_a_rollback(make_book, make_order, race):
    first, *others = (make_order({make_book(str(n)): 1}) for n in range(9))
    with pytest.raises(ZeroDivisionError), transaction.atomic():
        record_payment(first)
        raise ZeroDivisionError
    race([partial(record_payment, order) for order in others])
    assert sorted(Invoice.objects.values_list("number", flat=True)) == [*range(1, 9)]


def test_a_free_or_test_order_takes_no_number(make_book, make_order):
    make_order({make_book("free", price=D(0)): 1})
    trial = make_order({make_book("a"): 1})
    Order.objects.filter(pk=trial.pk).update(is_test=True)
    record_payment(trial)
    refunds.issue_refund(trial, key="k")
    assert not Invoice.objects.exists()


def test_checkout_records_the_terms_that_the_buyer_was_shown(make_book, client, staff_client):
    PolicyPage.objects.create(title="Terms", slug="terms", body="14 days.")
    make_book("a")
    client.post("/cart/add/a/")
    shown = review(client, GUEST)
    PolicyPage.objects.update(body="7 days.")
    again = agree(client, shown)
    assert "terms have changed" in notices(again)
    agree(client, again)
    PolicyPage.objects.update(body="No returns.")
    assert "7 days." in staff_client.get(f"/admin/shop/order/{Order.objects.get().pk}/change/").text
