import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from shop.orders import refunds
from shop.orders.services import (
    Tracking,
    add_note,
    cancel_order,
    mark_collected,
    record_payment,
    ship_order,
)
from shop.tests.desk.helpers import fresh, said, texts, url

LIST = "/admin/shop/order/"
SLIPS = "/admin/shop/order/slips/"


def found(client, **query):
    return [order.pk for order in client.get(LIST, query).context["cl"].result_list]


def test_an_order_is_found_by_what_a_caller_would_know(desk, paid, make_order, make_book):
    ship_order(paid, Tracking("DHL", "JD-XYZ"))
    books = {make_book("a", title="Moby Dick"): 1, make_book("b", title="Moby Duck"): 1}
    other = make_order(books, name="김하나", email="hana@example.org")
    for words in ("moby", "하나", "hana@example", f"#{other.pk}", str(other.pk), "moby hana"):
        assert found(desk, q=words) == [other.pk], words
    assert found(desk, q="jd-xyz") == [paid.pk]
    assert found(desk, q="#" + "9" * 30) == found(desk, q='"a ' * 500) == []


def test_the_list_is_filtered_by_the_work_to_do(desk, unpaid, make_order, kim):
    to_pack, owed = make_order({kim: 1}), make_order({kim: 1})
    mark_collected(owed)
    for key in "ab":
        refunds.issue_refund(owed, key=key, amount=owed.total / 4)
    queues = [found(desk, queue=name) for name in ("unpaid", "to-pack", "refunds", "ready")]
    assert queues == [[to_pack.pk, unpaid.pk], [to_pack.pk], [owed.pk], []]


def test_marking_many_ready_names_those_it_left_alone(desk, paid, make_order, kim):
    pickup = make_order({kim: 1})
    chosen = {"action": "mark_ready", "_selected_action": [paid.pk, pickup.pk]}
    message = said(desk.post(LIST, chosen, follow=True))
    assert "1 order is ready" in message
    assert f"pickup: {paid.pk}." in message
    assert (fresh(paid).status, fresh(pickup).status) == ("placed", "ready")


@pytest.mark.parametrize("page", ["/admin/", LIST, SLIPS])
def test_more_orders_cost_no_more_queries(staff_client, make_order, kim, page):
    def queries_after(orders):
        for _ in range(orders):
            order = make_order({kim: 1})
            record_payment(order)
            refunds.issue_refund(order, key="k", amount=order.total / 2)
        staff_client.get(page)
        with CaptureQueriesContext(connection) as queries:
            assert staff_client.get(page).status_code == 200
        return len(queries)

    assert queries_after(1) == queries_after(3) <= 40


def test_a_slip_lists_the_printed_copies_still_to_send(
    desk, shipping_shop, set_shop, make_order, make_book, kim, ann
):
    set_shop(address="1 Quay Street")
    gone = make_book("gone")
    ebook = make_book("e", ebook_price=5, ebook_file="ebooks/e.epub")
    order = make_order(
        {kim: 3, gone: 1},
        ebooks=[ebook],
        member=ann,
        delivery="shipping",
        payment="bank-transfer",
        note="<i>A gift</i>",
    )
    record_payment(order)
    refunds.issue_refund(
        order, key="k", quantities={line.pk: 1 for line in order.lines.exclude(sku="e")}
    )
    add_note(order, "A difficult buyer", by=ann)
    page = desk.get(SLIPS)
    assert texts(page, "td") == ["2", "Kim", "kim"]
    (slip,) = texts(page, "article")
    assert all(text in slip for text in ("1 Quay Street", "10117 Berlin", "<i>A gift</i>"))
    assert "difficult" not in slip


def test_chosen_orders_get_a_slip_each_unless_cancelled(desk, unpaid, make_order, kim):
    pickup, cancelled = make_order({kim: 1}), make_order({kim: 1})
    cancel_order(cancelled)
    chosen = {"action": "print_slips", "_selected_action": [unpaid.pk, pickup.pk, cancelled.pk]}
    page = desk.post(LIST, chosen)
    assert texts(page, "article h1") == [str(unpaid), str(pickup)]
    assert texts(page, ".unpaid") == ["Not paid yet: $24.00", "Not paid yet: $10.00"]
    assert "Packing slip" not in desk.get(url(cancelled)).text
    assert "nothing to pack" in said(desk.get(SLIPS, {"orders": "x,-"}, follow=True))
