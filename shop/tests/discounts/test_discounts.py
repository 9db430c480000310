import time
from datetime import timedelta
from decimal import Decimal
from decimal import Decimal as D
from functools import partial

import pytest
from django.utils import timezone

from accounts.models import Member
from core.tests.browser_forms import open_form
from shop.cart.cart import Cart
from shop.catalogue.models import Tag
from shop.catalogue.services import rename_label
from shop.checkout.bill import Choices
from shop.checkout.services import place_order
from shop.discounts.models import Discount
from shop.discounts.queries import WRONG_CODES, CodeRefused
from shop.discounts.savings import Item, find_savings
from shop.orders import services as orders
from shop.orders.models import Delivery, Order, Payment
from shop.shipping.models import ShippingRate
from shop.tests.checkout.helpers import GUEST, PICKUP, agree, notices, review
from shop.tests.editions import printed
from social.lists.services import add_book
from social.shelves.models import Shelf
from social.shelves.services import create_shelf, mark_book

SHIPPED = {"delivery": "shipping", "payment": "bank-transfer"}
HOUR = timedelta(hours=1)
add = Discount.objects.create


@pytest.fixture
def boss(make_member):
    return make_member("boss", is_staff=True, is_superuser=True)


def discounts(order):
    return [line.discount for line in order.lines.all()]


@pytest.mark.main_flow
def test_a_code_is_made_and_used_by_api(api, boss, ann, make_book):
    made = api(boss)("POST", "/desk/discounts", {"code": "WINTER", "percent": "15", "max_uses": 3})
    assert (made.status_code, made.json()["percent"]) == (201, "15")
    assert (
        api(boss)("POST", "/desk/discounts", {"code": "winter", "amount": "1"}).status_code == 409
    )
    Cart.of_member(ann).add(printed(make_book("a", price=D("9.90"))))
    bill = api(ann)("POST", "/orders/quote", PICKUP | {"code": " wInter"}).json()
    assert (bill["discount"], bill["total"]) == ("1.49", "8.41")  # 1.485, rounded half up.
    body = PICKUP | {"code": "winter", "quote": bill["quote"]}
    order = api(ann)("POST", "/orders", body, **{"Idempotency-Key": "k"}).json()
    assert (order["total"], order["discounts"][0]["code"]) == ("8.41", "WINTER")
    assert api(boss)("GET", "/desk/discounts").json()["items"][0]["uses"] == 1


@pytest.mark.parametrize(
    "body",
    [
        {},
        {"percent": "101"},
        {"percent": "5", "amount": "5"},
        {"amount": "-1"},
        {"amount": "0.001"},
        {"percent": "NaN"},
        {"percent": "5", "tags": "no-such"},
        {"percent": "5", "list": 9},
        {"percent": "5", "max_uses": 0},
    ],
)
def test_a_discount_that_makes_no_sense_is_refused(api, boss, body):
    assert api(boss)("POST", "/desk/discounts", body).status_code == 422


@pytest.mark.parametrize(
    ("terms", "reason"),
    [
        ({"code": "OTHER"}, "There is no discount code “X”"),
        ({"is_active": False}, "It has ended"),
        ({"ends_at": timezone.now() - HOUR}, "It has ended"),
        ({"starts_at": timezone.now() + 99 * HOUR}, "not started"),
        ({"minimum": D("10.01")}, "must come to $10.01"),
        ({"tags": "-sea"}, "covers none"),
        ({"percent": None, "free_shipping": True}, "no shipping to pay"),
    ],
)
def test_a_code_that_cannot_be_used_refuses_the_order(api, ann, make_book, terms, reason):
    add(**{"code": "X", "percent": 10, **terms})
    Cart.of_member(ann).add(printed(make_book("a", tags="sea")))
    refused = api(ann)("POST", "/orders", PICKUP | {"code": "x"}, **{"Idempotency-Key": "k"})
    assert refused.status_code == 409 and reason in refused.json()["detail"]
    assert not Order.objects.exists()


def test_an_amount_is_spread_over_the_lines_that_it_covers(make_book, make_order):
    books = {
        make_book(sku, tags=tags): 1
        for sku, tags in zip("abcd", ["sea", "sea", "sea;old", "land"], strict=True)
    }
    add(amount=10, tags="sea")
    assert discounts(make_order(books)) == [D("3.33"), D("3.34"), D("3.33"), 0]
    rename_label(Tag.objects.get(slug="sea"), "Ocean")
    Discount.objects.update(amount=99, tags="sea,-old")
    assert discounts(make_order(books)) == [10, 10, 0, 0]


def test_each_line_gets_its_best_discount_and_no_more(make_book, make_order, boss):
    books = {make_book("a"): 1, make_book("b"): 1}
    shelf = create_shelf(boss, "Picks")
    add_book(shelf, next(iter(books)))
    Shelf.objects.update(is_featured=True)
    add(percent=30, shelf=shelf)
    add(percent=10, code="TEN")
    assert discounts(make_order(books, code="TEN")) == [3, 1]
    with pytest.raises(CodeRefused, match="as much without it"):
        make_order({next(iter(books)): 1}, code="TEN")


def test_free_shipping_pays_for_the_cheapest_service(make_book, make_order, shipping_shop):
    ShippingRate.objects.create(country="*", service="Express", first_book=10)
    add(free_shipping=True, minimum=20)
    book = make_book("a", stock=9)
    chosen = [(1, ""), (2, ""), (2, "Express")]
    assert [make_order({book: n}, service=s, **SHIPPED).shipping for n, s in chosen] == [4, 0, 6]


def test_the_cart_shows_offers_and_how_far_free_shipping_is(
    make_book, shipping_shop, set_shop, client, ann
):
    set_shop(country="DE")
    client.force_login(ann)
    Cart.of_member(ann).add(printed(make_book("a")), 2)
    assert "free shipping" not in client.get("/cart/").text
    add(name="Winter sale", percent=10)
    ShippingRate.objects.update(free_from=50)
    cart = client.get("/cart/").text
    assert (
        "−$2.00" in cart
        and "$18.00" in cart
        and "Add $30.00 more for free shipping in Germany" in cart
    )
    add(free_shipping=True, minimum=25)
    assert "Add $5.00 more for free shipping." in client.get("/cart/").text


@pytest.mark.parametrize("code", ["FEW", None])
def test_a_limit_holds_exactly_under_a_race(make_book, race, code):
    add(code=code, percent=50, max_uses=3)
    buyers = [Member.objects.create(username=f"m{n}") for n in range(12)]
    for n, buyer in enumerate(buyers):  # Different books, so that only the discount is contended.
        Cart.of_member(buyer).add(printed(make_book(str(n))))
    choices = Choices(Delivery.PICKUP, Payment.IN_PERSON, code=code or "")
    race(
        [
            partial(place_order, Cart.of_member(each), choices, key="k", member=each)
            for each in buyers
        ]
    )
    assert sorted(Order.objects.values_list("total", flat=True)) == [5] * 3 + [10] * (
        0 if code else 9
    )


@pytest.mark.parametrize(
    "end", [orders.cancel_order, partial(orders.expire_order, even_if_early=True)]
)
def test_an_order_that_ends_gives_its_use_back(make_book, make_order, end):
    add(code="ONE", percent=50, max_uses=1)
    order = partial(make_order, {make_book("a"): 1}, code="ONE")
    first = order()
    with pytest.raises(CodeRefused, match="used up"):
        order()
    end(first)
    assert order().total == 5
    orders.record_payment(first)  # It is late, and the use has gone to another.
    assert (first.status, first.owed_back) == ("cancelled", 5)


def test_a_buyer_is_known_by_account_and_by_mailbox(make_book, make_order, ann):
    add(code="ONCE", percent=50, max_uses_per_buyer=1)
    order = partial(make_order, {make_book("a"): 1}, code="ONCE")
    order(member=ann, email="ann@example.org")
    for again in ({"member": ann, "email": "new@example.org"}, {"email": "A.nn+2@example.org"}):
        with pytest.raises(CodeRefused, match="one buyer"):
            order(**again)
    assert order(email="bob@example.org").total == 5


def test_codes_cannot_be_guessed(api, ann, make_book):
    add(code="REAL", percent=50)
    Cart.of_member(ann).add(printed(make_book("a")))
    call = api(ann)
    tries = [*map(str, range(WRONG_CODES.calls)), "REAL"]
    statuses = [
        call("POST", "/orders/quote", PICKUP | {"code": code}).status_code for code in tries
    ]
    assert statuses == [409] * WRONG_CODES.calls + [429]


def test_checkout_marks_a_wrong_code_and_names_an_offer_that_ended(make_book, client):
    offer = add(percent=10)
    make_book("a")
    client.post("/cart/add/a/")
    assert (
        "no discount code"
        in review(client, GUEST | {"code": "oops"}).context["form"].errors["code"][0]
    )
    shown = review(client, GUEST)
    offer.delete()
    assert "The discount has changed from $1.00 to $0.00" in notices(agree(client, shown))
    assert not Order.objects.exists()


def test_a_sale_starts_and_ends_on_cached_pages_by_the_clock(
    make_book, client, django_assert_num_queries
):
    make_book("a")
    start = timezone.now() + timedelta(seconds=2)
    add(name="Flash sale", percent=10, starts_at=start, ends_at=start + timedelta(seconds=2))

    def shown_at(moment):
        time.sleep(max(0, (moment - timezone.now()).total_seconds()))
        return ["Flash sale" in client.get(path).text for path in ("/", "/books/", "/books/a/")]

    assert shown_at(timezone.now()) == [False] * 3
    with django_assert_num_queries(0):
        assert "Flash sale" not in client.get("/books/").text
    assert shown_at(start + timedelta(milliseconds=20)) == [True] * 3
    assert shown_at(start + timedelta(seconds=2, milliseconds=20)) == [False] * 3


def test_an_offer_that_is_used_up_is_no_longer_announced(make_book, make_order, client, submit):
    offer = add(name="First come", percent=10, max_uses=1)
    book = make_book("a")
    assert "First come" in client.get("/books/a/").text
    make_order({book: 1})
    assert "First come" not in client.get("/books/a/").text
    submit(f"/admin/shop/discount/{offer.pk}/change/", max_uses="2")
    assert "First come" in client.get("/books/a/").text


def test_the_counter_takes_offers_and_codes(make_book, staff_client):
    make_book("a", tags="sea"), make_book("b")
    add(percent=50, tags="sea"), add(code="STAFF", amount=4, minimum=15, max_uses=1)
    sheet = staff_client.get("/admin/counter/").url
    for code in ("staff", "a"):
        staff_client.post(sheet, {"action": "scan", "code": code})
    assert "must come to $15.00" in staff_client.get(sheet).text
    staff_client.post(sheet, {"action": "scan", "code": "b"})
    done = staff_client.post(
        sheet, open_form(staff_client, sheet, "total") | {"action": "card"}, follow=True
    )
    assert (Order.objects.get().total, Discount.objects.get(code="STAFF").is_used_up) == (11, True)
    assert "−$4.00" in done.text and "INV-000001" in done.text


def test_an_amount_is_not_lost_on_lines_where_an_offer_saves_more(make_book):
    dear, cheap = make_book("a", tags="sea"), make_book("b")
    add(percent=20, tags="sea"), add(amount=10, code="TEN")
    items = [Item(dear.pk, Decimal(90)), Item(cheap.pk, Decimal(10))]
    assert find_savings(items, "USD", "TEN").by_line == [18, 10]


def test_a_list_gives_no_discount_once_its_member_has_left_the_staff(make_book, make_member):
    clerk, book = make_member("clerk", is_staff=True), make_book("a")
    add_book(shelf := create_shelf(clerk, "Picks"), book)
    Shelf.objects.update(is_featured=True)
    add(percent=50, shelf=shelf)
    mark_book(clerk, book, audience="only-me")
    assert find_savings([Item(book.pk, Decimal(10))], "USD").total == 5
    Member.objects.update(is_staff=False)
    assert find_savings([Item(book.pk, Decimal(10))], "USD").total == 0
