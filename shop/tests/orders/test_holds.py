"""What someone who has neither paid nor confirmed an address can keep from other buyers."""

import secrets
from datetime import timedelta
from functools import partial
from threading import Barrier

import pytest
from allauth.account.models import EmailAddress
from django.contrib.auth.models import Permission
from django.db import connection
from django.test import Client
from django.utils import timezone
from django.utils.formats import date_format
from lxml import html

from accounts.models import Mail
from accounts.services import confirm_member
from core.db import atomic_write
from core.errors import Conflict
from shop.cart.cart import Cart
from shop.checkout import services
from shop.checkout.bill import Choices
from shop.desk.queries import QUEUES
from shop.orders import holds
from shop.orders.models import Delivery, HoldLock, Order, Payment, Status
from shop.orders.services import cancel_unpaid_orders, mark_ready, record_payment
from shop.orders.tasks import expire_orders
from shop.tests.checkout.helpers import GUEST, PICKUP, review, stock, upgrade
from shop.tests.editions import printed

pytestmark = pytest.mark.usefixtures("takes_every_payment")


@pytest.fixture
def takes_every_payment(shipping_shop, settings):
    settings.STRIPE_SECRET_KEY = "sk_test_unused"


@pytest.fixture(autouse=True)
def no_calls_to_stripe(monkeypatch):
    monkeypatch.setattr("shop.payments.tasks.start_soon", lambda *task: None)


@pytest.fixture
def shelf(make_book):
    return [make_book(f"b{number}", stock=10) for number in range(30)]


def order(books, *, network=None, email=None, member=None, payment="in-person"):
    """With a new cart, network and address, unless they are given."""
    cart = Cart.of_member(member) if member else Cart.of_guest(secrets.token_hex())
    for book, quantity in books.items():
        cart.set(printed(book), quantity)
    email = email or f"{secrets.token_hex(4)}@example.org"
    return services.place_order(
        cart,
        Choices(Delivery.PICKUP, Payment(payment), "A. Buyer", email),
        key=secrets.token_hex(),
        member=member,
        client_address=network or f"2001:db8:{secrets.token_hex(2)}:{secrets.token_hex(2)}::1",
    )


def days_left(placed):
    placed.refresh_from_db()
    return round((placed.pay_by - timezone.now()) / timedelta(days=1))


@pytest.mark.parametrize("payment", ["in-person", "bank-transfer", "stripe"])
def test_a_guest_cannot_order_the_whole_stock(shelf, client, payment):
    for book in shelf:
        client.post(f"/cart/add/{book.sku}/", {"quantity": 10})
    page = review(client, GUEST | {"payment": payment})
    assert "order fewer" in page.text and "sign in" in page.text
    assert page.context["form"]["name"].value() == GUEST["name"]
    client.post("/checkout/review/", {"key": "k"})
    assert not Order.objects.exists()


def test_a_guest_is_told_to_pay_online_and_can_then_buy_a_pile(shelf):
    pile = dict.fromkeys(shelf, 1)
    with pytest.raises(Conflict, match="if you pay online"):
        order(pile)
    assert order(pile, payment="stripe").status == Status.PENDING


def test_the_api_caps_a_member_until_they_confirm(make_book, stranger, api):
    Cart.of_member(stranger).add(printed(make_book("a", stock=500)), 500)
    send = partial(api(stranger), "POST", body=PICKUP, **{"Idempotency-Key": "k"})
    for refused in (send("/orders/quote"), send("/orders")):
        assert refused.status_code == 409 and "Confirm your email" in refused.json()["detail"]
    confirm_member(stranger)
    assert send("/orders").status_code == 201


@pytest.mark.parametrize("shared", ["network", "email", "member"])
def test_orders_that_share_anything_share_a_cap(shelf, stranger, shared):
    spellings = {
        "network": ["2001:db8::1", "2001:db8::2", "2001:db8::3"],
        "email": ["gil@example.org", "G.il@example.org", "gil+3@example.org"],
        "member": [stranger] * 3,
    }[shared]
    first, _second = (order({shelf[n]: 10}, **{shared: spellings[n]}) for n in (0, 1))
    with pytest.raises(Conflict, match="already holding"):
        order({shelf[2]: 1}, **{shared: spellings[2]})
    record_payment(first)
    assert order({shelf[2]: 1}, **{shared: spellings[2]})


def test_a_members_address_does_not_lift_a_guests_cap(shelf, ann):
    EmailAddress.objects.create(user=ann, email="ann@example.org", verified=True)
    placed = [order({book: 10}, email="ann@example.org") for book in shelf[:2]]
    assert set(holds.unconfirmed_holds()) == set(placed) and days_left(placed[0]) == 3
    with pytest.raises(Conflict):
        order({shelf[2]: 1}, email="ann@example.org")
    assert order({shelf[2]: 10}, member=ann, email="ann@example.org")


def test_free_books_are_capped_too(make_book):
    book = make_book("a", price=0, stock=500)
    for _time in range(2):
        order({book: 10}, network="192.0.2.1", payment="stripe")
    with pytest.raises(Conflict):
        order({book: 1}, network="192.0.2.1", payment="stripe")


def test_all_strangers_hold_a_tenth_of_the_shop_and_others_still_buy(shelf, make_book, ann):
    make_book("deep", stock=300)
    for book in shelf[:6]:
        order({book: 10})
    with pytest.raises(Conflict, match=r"Too many books.*pay online"):
        order({shelf[6]: 1})
    assert order({shelf[6]: 10}, payment="stripe") and order({shelf[7]: 10}, member=ann)


def test_strangers_leave_half_of_a_well_stocked_title(make_book):
    book = make_book("a", stock=30)
    order({book: 10})
    order({book: 5})
    with pytest.raises(Conflict, match="“Book a”"):
        order({book: 1})


def test_unpaid_online_checkouts_give_way_to_a_new_one(make_book):
    book = make_book("a", stock=300)
    honest = order({book: 30}, payment="stripe")
    greedy = [order({book: 40}, network="192.0.2.1", payment="stripe") for _time in range(2)]
    with pytest.raises(Conflict):
        order({book: 1}, network="192.0.2.1", payment="stripe")
    newest = order({book: 40}, payment="stripe")
    assert set(holds.unconfirmed_holds()) == {honest, greedy[1], newest}
    assert stock(book) == 300 - 110


def test_a_voucher_holds_no_more_and_no_longer_than_paying_later(make_book):
    book, wanted = make_book("a", stock=300), timezone.now() + timedelta(days=21)
    few, pile = (order({book: count}, payment="stripe") for count in (2, 30))
    until = atomic_write(holds.delayed_payment_deadline)
    assert until(few, wanted, is_voucher=True) == few.placed_at + timedelta(days=3)
    assert until(few, wanted, is_voucher=False) == wanted
    assert until(pile, wanted, is_voucher=False) == pile.pay_by


@pytest.mark.parametrize(("network", "orders"), [("192.0.2.1", 2), (None, 4)])
def test_the_caps_hold_in_a_race(shelf, race, network, orders):
    HoldLock.objects.create(pk=1)  # As the migration does.
    race([partial(order, {book: 10}, network=network) for book in shelf[:12]])
    assert Order.objects.count() == orders


@pytest.mark.skipif(connection.vendor != "mysql", reason="SQLite has one writer at a time")
def test_without_the_lock_a_race_would_pass_them(shelf, race, monkeypatch):
    check, all_have_read = holds.check_limits, Barrier(3)
    monkeypatch.setattr(holds, "lock", lambda: None)
    monkeypatch.setattr(holds, "check_limits", lambda *a: (check(*a), all_have_read.wait(10)))
    race([partial(order, {book: 10}, network="192.0.2.1") for book in shelf[:3]])
    assert Order.objects.count() == 3


@pytest.mark.parametrize("payment", ["in-person", "bank-transfer"])
def test_the_owner_sets_how_long_books_are_held(make_book, set_shop, ann, stranger, payment):
    book = make_book("a", stock=50)

    def days():
        buyers = (ann, stranger, None)
        return [days_left(order({book: 1}, member=buyer, payment=payment)) for buyer in buyers]

    assert days() == [7, 3, 3]
    set_shop(hold_days=14, guest_hold_days=5)
    assert days() == [14, 5, 5]
    set_shop(hold_days=1)
    assert days() == [1, 1, 1]


def test_every_unpaid_hold_is_listed_and_expires(make_book, ann, staff_client):
    book = make_book("a")
    placed, ready, paid = (order({book: 1}, member=buyer) for buyer in (ann, None, None))
    mark_ready(ready)
    record_payment(paid)
    assert list(QUEUES["unpaid"].orders()) == [placed, ready]
    day = date_format(timezone.localtime(placed.pay_by), "DATETIME_FORMAT")
    assert day in Client().get(placed.private_url).text
    assert (
        date_format(timezone.localdate(placed.pay_by))
        in staff_client.get("/admin/shop/order/?queue=unpaid").text
    )
    Order.objects.update(pay_by=timezone.now())
    expire_orders()
    assert set(Order.objects.filter(status=Status.CANCELLED)) == {placed, ready}
    assert stock(book) == 4


def test_an_order_that_is_made_ready_late_leaves_time_to_collect(make_book):
    placed = order({make_book("a"): 1})
    Order.objects.update(pay_by=timezone.now() + timedelta(minutes=1))
    mark_ready(placed)
    assert days_left(placed) == 7


def test_the_upgrade_gives_old_pickup_orders_a_full_hold(make_book, set_shop):
    book = make_book("a")
    old, paid, by_transfer = (
        order({book: 1}, payment=way) for way in ("in-person", "in-person", "bank-transfer")
    )
    record_payment(paid)
    set_shop(hold_days=10)
    long_ago = timezone.now() - timedelta(days=90)
    Order.objects.filter(payment="in-person").update(pay_by=None, placed_at=long_ago)
    upgrade("start_holds")
    expire_orders()
    assert (days_left(old), old.status, days_left(by_transfer)) == (10, Status.PLACED, 3)
    assert Order.objects.get(pk=paid.pk).pay_by is None


def test_many_orders_are_cancelled_at_once_after_asking(make_book, make_member, staff_client):
    book = make_book("a", stock=500)
    regular = make_member("regular", email="regular@example.org")
    paid, *_others = [order({book: 1}) for _time in range(5)]
    order({book: 1}, member=regular, email=regular.email)
    record_payment(paid)
    chosen = {"action": "cancel_unpaid", "select_across": 1, "_selected_action": paid.pk}
    asked = staff_client.post("/admin/shop/order/", chosen | {"index": 0})
    assert "Cancel 5 unpaid orders?" in asked.text and stock(book) == 494
    later = order({book: 1})
    Mail.objects.all().delete()
    answer = html.fromstring(asked.text).xpath("//form[.//*[@name='up_to']]")[0].form_values()
    done = staff_client.post("/admin/shop/order/", dict(answer), follow=True)
    assert "5 orders are cancelled" in done.text and stock(book) == 498
    assert set(Order.objects.exclude(status=Status.CANCELLED)) == {paid, later}
    assert [mail.to for mail in Mail.objects.all()] == [regular.email]


def test_cancelling_many_needs_the_permission(make_book, make_member, client):
    placed, viewer = order({make_book("a"): 1}), make_member("viewer", is_staff=True)
    viewer.user_permissions.add(Permission.objects.get(codename="view_order"))
    client.force_login(viewer)
    form = {"action": "cancel_unpaid", "_selected_action": placed.pk, "up_to": placed.pk}
    client.post("/admin/shop/order/", form)
    assert list(holds.unconfirmed_holds()) == [placed]


def test_a_member_who_confirms_is_no_longer_among_the_strangers(make_book, stranger, staff_client):
    placed = order({make_book("a"): 2}, member=stranger)
    assert (list(holds.unconfirmed_holds()), holds.copies_in(holds.unconfirmed_holds())) == (
        [placed],
        2,
    )
    listed = partial(staff_client.get, "/admin/shop/order/?queue=unpaid&buyer=stranger")
    assert list(listed().context["cl"].result_list) == [placed]
    confirm_member(stranger)
    assert not holds.unconfirmed_holds() and not listed().context["cl"].result_list


@pytest.mark.parametrize("payment", ["in-person", "stripe"])
def test_a_strangers_free_books_are_held_no_longer_than_others(make_book, ann, payment):
    book = make_book("a", price=0, stock=5)
    late, unwanted, ready, anns = (
        order({book: 1}, member=buyer, payment=payment) for buyer in (None, None, None, ann)
    )
    mark_ready(ready)
    assert (days_left(late), days_left(ready)) == (3, 7)
    assert set(holds.unconfirmed_holds()) == {late, unwanted, ready}
    day = date_format(timezone.localtime(late.pay_by), "DATETIME_FORMAT")
    assert day in Client().get(late.private_url).text
    assert day in Mail.objects.get(to=late.email).body
    assert cancel_unpaid_orders(Order.objects.filter(pk__in=[unwanted.pk, anns.pk]), by=ann) == 1
    Order.objects.update(pay_by=timezone.now())
    expire_orders()
    assert list(Order.objects.exclude(status=Status.CANCELLED)) == [anns] and stock(book) == 4
    assert "not collected in time" in Mail.objects.filter(to=ready.email).latest("pk").body


def test_a_guest_who_was_told_to_collect_hears_of_a_clear_up(make_book, ann):
    book = make_book("a")
    _placed, ready = order({book: 1}), order({book: 1})
    mark_ready(ready)
    Mail.objects.all().delete()
    ann.is_staff = True
    assert cancel_unpaid_orders(holds.unconfirmed_holds(), by=ann) == 2
    assert [mail.to for mail in Mail.objects.all()] == [ready.email]
