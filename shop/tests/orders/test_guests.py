"""Whose a guest's order is, and how much mail a guest can cause."""

import pytest
from allauth.account.models import EmailAddress, EmailConfirmationHMAC
from django.test import Client

from accounts.models import Mail
from core import hold
from shop.cart.cart import Cart
from shop.orders import mail
from shop.orders.models import Order
from shop.orders.services import cancel_as_buyer, record_payment
from shop.tests.checkout.helpers import GUEST, TO_BERLIN, agree, review, upgrade
from shop.tests.editions import printed

GIL = "gil@example.org"


@pytest.fixture
def book(make_book):
    return make_book("a", stock=100)


@pytest.fixture
def gil(make_member):
    member = make_member("gil", email=GIL, is_confirmed=False)
    EmailAddress.objects.create(user=member, email=GIL, primary=True)
    return member


def confirm(member):
    key = EmailConfirmationHMAC(EmailAddress.objects.get(user=member)).key
    Client().post(f"/accounts/confirm-email/{key}/")


def test_a_guests_details_do_not_fill_in_a_members_checkout(book, client, make_member):
    member = make_member("ann", name="Ann", email="ann@example.org")
    client.post("/cart/add/a/")
    review(client, GUEST)
    client.force_login(member)
    page = client.get("/checkout/review/", follow=True)
    assert page.context["form"]["email"].value() == member.email and "Gil" not in page.text


def test_nor_a_members_the_next_guests(book, client, ann):
    client.force_login(ann)
    client.post("/cart/add/a/")
    review(client, GUEST)
    client.post("/accounts/logout/")
    client.post("/cart/add/a/")
    assert "Gil" not in client.get("/checkout/").text


def test_guest_orders_become_the_members_once_the_address_is_confirmed(
    book, make_order, gil, bob, client
):
    unpaid, paid = (make_order({book: 1}, email=email) for email in (GIL, "Gil@Example.org"))
    record_payment(paid)
    make_order({book: 1}, email="gil@exámple.org")
    make_order({book: 1}, email=GIL, member=bob)
    Order.objects.filter(pk=make_order({book: 1}, email=GIL).pk).update(awaits_erasure=True)
    client.force_login(gil)
    assert "No orders yet" in client.get("/orders/").text
    confirm(gil)
    assert list(client.get("/orders/").context["page"]) == [paid, unpaid]


def test_so_does_a_later_one_which_fills_in_nothing(book, shipping_shop, gil, client):
    confirm(gil)
    client.post("/cart/add/a/")
    page = agree(client, review(client, TO_BERLIN))
    assert page.context["order"] == gil.orders.get()
    client.force_login(gil)
    Cart.of_member(gil).add(printed(book))
    assert "Unter den Linden" not in client.get("/checkout/").text


def test_the_upgrade_does_so_for_addresses_confirmed_before(book, make_order, gil, stranger):
    EmailAddress.objects.create(user=stranger, email=stranger.email)
    his, *_others = (
        make_order({book: 1}, email=email)
        for email in ("Gil@example.org", "gil@exámple.org", stranger.email)
    )
    EmailAddress.objects.filter(user=gil).update(verified=True)
    upgrade("claim_orders")
    assert list(Order.objects.exclude(member=None)) == list(gil.orders.all()) == [his]


def test_a_lost_link_is_sent_again_and_the_page_gives_nothing_away(book, make_order, client):
    order = make_order({book: 1}, email=GIL, name="evil.example", note="evil.example")
    Mail.objects.all().delete()
    answers = [
        list(client.post("/orders/find/", {"email": email}, follow=True).context["messages"])
        for email in ("nobody@example.org", "gil@exámple.org", *[GIL.upper()] * 5)
    ]
    assert answers[0] and answers == [answers[0]] * 7
    assert [mail.to for mail in Mail.objects.all()] == [GIL] * mail.LINKS_TO_AN_ADDRESS.calls
    body = Mail.objects.first().body
    assert order.private_url in body and "evil" not in body


def test_the_page_says_when_mail_cannot_leave(db, client):
    assert "cannot send mail" not in client.get("/orders/find/").text
    hold.begin()
    assert "cannot send mail" in client.get("/orders/find/").text


def test_one_network_can_ask_for_few_links(db, client):
    for number in range(mail.LINK_REQUESTS_FROM_A_NETWORK.calls):
        assert client.post("/orders/find/", {"email": f"{number}@example.org"}).status_code == 302
    assert "Too many requests" in client.post("/orders/find/", {"email": GIL}).text


@pytest.mark.parametrize("price", [0, 10])
def test_one_network_causes_few_mails_by_ordering_and_cancelling(make_book, make_order, price):
    book = make_book("a", price=price)
    for number in range(20):
        cancel_as_buyer(make_order({book: 1}, email=f"victim{number}@example.org"))
    assert Mail.objects.count() == mail.MAILS_FROM_A_NETWORK.calls


def test_one_address_gets_few_from_anywhere_but_still_its_receipt(book, make_member, make_order):
    for number in range(10):
        order = make_order({book: 1}, member=make_member(f"m{number}"), email=f"gil+{number}@x.org")
    assert Mail.objects.count() == mail.MAILS_TO_AN_ADDRESS.calls
    record_payment(order)
    assert Mail.objects.filter(to=order.email).count() == 1


def test_a_confirmed_members_own_mail_is_not_counted(book, make_member, make_order):
    member = make_member("ann", email="ann@example.org")
    for _time in range(20):
        make_order({book: 1}, member=member, email=member.email)
    assert Mail.objects.count() == 20
