from django.test import Client

from shop.orders.services import record_payment
from shop.tests.checkout.helpers import notices


def test_an_outsider_cannot_see_or_cancel_an_order(make_book, make_order, ann, bob, api, client):
    client.force_login(bob)
    for buyer in (ann, None):
        number = make_order({make_book("a"): 1}, member=buyer).number
        responses = [
            client.get(f"/orders/{number}/"),
            Client().post(f"/orders/{number}/cancel/"),
            client.post(f"/orders/{number}/cancel/?key="),
            client.post(f"/orders/{number}/again/"),
            api(bob)("GET", f"/orders/{number}"),
            api(bob)("POST", f"/orders/{number}/cancel"),
        ]
        assert {response.status_code for response in responses} == {404}


def test_the_browser_keeps_no_copy_of_the_list_of_orders(ann, client):
    client.force_login(ann)
    assert "no-store" in client.get("/orders/").headers["Cache-Control"]


def test_cancelling_twice_is_no_error(make_book, make_order, client):
    order = make_order({make_book("a"): 1})
    for _click in range(2):
        page = client.post(f"/orders/{order.pk}/cancel/?key={order.secret}", follow=True)
        assert notices(page) == "Your order is cancelled."


def test_an_unpaid_order_says_when_its_ebook_opens(make_manuscript, make_order, ann, client):
    book = make_manuscript("a").book
    order = make_order({book: 1}, ebooks=[book], member=ann)
    client.force_login(ann)
    assert client.get(order.get_absolute_url()).text.count("once the order is paid") == 1
    record_payment(order)
    assert "once the order is paid" not in client.get(order.get_absolute_url()).text
