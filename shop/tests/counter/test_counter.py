import secrets
from decimal import Decimal

import pytest
from django.test import Client
from django.utils import timezone
from lxml import html

from accounts.models import Mail
from core.errors import Refusal
from shop.catalogue.edits import Edit
from shop.catalogue.services import delete_editions, save_books
from shop.counter.services import sell
from shop.desk.roles import appoint_assistant
from shop.desk.sales import DateRange, takings
from shop.orders import refunds, services
from shop.orders.models import Order, Payment
from shop.tax.models import TaxRate
from shop.tests.editions import change_books, ledger, printed, stock

ISBN = "9780306406157"


@pytest.fixture
def assistant(make_member):
    appoint_assistant(member := make_member("assistant"))
    return member


@pytest.fixture
def kim(make_book):
    return make_book("kim", title="Kim", isbn=ISBN)


class Screen:
    """The counter without JavaScript."""

    def __init__(self, member, kind):
        self.client = Client()
        self.client.force_login(member)
        self.url = self.client.get(f"/admin/counter/{kind}/").url

    def do(self, action, **data):
        page = self.client.post(self.url, {"action": action, **data}, follow=True)
        assert page.status_code == 200
        return " ".join(
            html.fromstring(page.text).get_element_by_id("sheet").text_content().split()
        )

    def scan(self, *codes):
        return [self.do("scan", code=code) for code in codes][-1]


def sale(call, *codes, key=None, quantity=1):
    lines = [{"code": code, "quantity": quantity} for code in codes]
    headers = {"Idempotency-Key": key or secrets.token_hex()}
    return call("POST", "/desk/sales", {"lines": lines, "payment": "cash"}, **headers)


@pytest.mark.main_flow
def test_a_sale_by_api_is_in_the_ledger_and_the_accounts_once(kim, assistant, api, shipping_shop):
    call, today = api(assistant), timezone.localdate()
    first, again = (sale(call, "kim", "0-306-40615-2", key="k") for _ in range(2))
    assert first.status_code == 201 and first.json() == again.json()
    assert (first.json()["total"], first.json()["status"]) == ("20.00", "collected")
    movements = call("GET", "/desk/stock/kim").json()["items"]
    assert [(m["change"], m["reason"], m["by"]) for m in movements] == [
        (5, "count", None),
        (-2, "sale", "assistant"),
    ]
    assert takings(DateRange(today, today))["USD"].net == 20 and not Mail.objects.exists()


def test_a_short_or_unclear_sale_takes_nothing(kim, make_book, add_edition, assistant, api, ann):
    make_book("few", stock=1)
    assert sale(api(assistant), "kim", "few", quantity=2).status_code == 409
    assert sale(api(assistant), "absent").status_code == 422
    assert sale(api(ann), "kim").status_code == 403
    add_edition(kim, "kim-used", isbn=ISBN, condition="good")
    assert "kim, kim-used" in sale(api(assistant), ISBN).json()["detail"]
    assert (stock("kim"), Order.objects.count()) == (5, 0)
    sale(api(assistant), "kim-used")
    assert sale(api(assistant), ISBN).json()["lines"][0]["sku"] == "kim"


def test_counter_and_web_racing_for_a_last_copy_make_one_sale(
    make_book, make_member, make_order, race
):
    people = [make_member(f"m{n}") for n in range(6)]
    for turn in range(5):
        last = printed(book := make_book(f"last{turn}", stock=1))
        web = [lambda m=m, book=book: make_order({book: 1}, member=m) for m in people[:3]]
        tills = [
            lambda m=m, last=last: sell({last.pk: 1}, Payment.CARD, key=last.sku, by=m)
            for m in people[3:]
        ]
        results = race([*web, *tills])
        assert sum(not isinstance(each, Refusal) for each in results) == 1
        assert ledger(last.sku) == [(1, "count"), (-1, "sale")]


def test_a_movement_by_api_counts_once(kim, assistant, api):
    def move(change, reason, key):
        body = {"change": change, "reason": reason}
        return api(assistant)(
            "POST", "/desk/stock/kim", body, **{"Idempotency-Key": key}
        ).status_code

    assert [move(3, "delivery", "a"), move(3, "delivery", "a"), move(-9, "damage", "b")] == [
        200,
        200,
        409,
    ]
    assert (move(1, "damage", "c"), move(-1, "damage", "b"), stock("kim")) == (422, 200, 7)


def test_scan_scan_cash_receipt(kim, assistant, set_shop):
    set_shop(country="DE", prices_include_tax=False)
    TaxRate.objects.create(country="DE", percent=7)
    till = Screen(assistant, "sale")
    assert "$21.40" in till.scan(ISBN, f"{ISBN}51299")
    assert "less than the total" in till.do("cash", total="21.40", cash_given="20")
    for _ in range(2):
        receipt = till.do("cash", total="21.40", cash_given="50")
    assert "$28.60 change" in receipt and "2 × Kim" in receipt
    assert (Order.objects.get().payment, stock("kim")) == ("cash", 3)
    assert "finished on another screen" in till.scan(ISBN)


def test_a_price_that_changed_is_not_charged_unseen(kim, assistant):
    (till := Screen(assistant, "sale")).scan("kim")
    change_books(price=Decimal(12))
    assert "changed to $12.00" in till.do("card", total="10.00") and not Order.objects.exists()


def test_it_asks_between_new_and_used_and_searches_unlisted_books_too(
    kim, add_edition, make_book, assistant
):
    used, till = (
        add_edition(kim, "kim-used", isbn=ISBN, condition="good"),
        Screen(assistant, "sale"),
    )
    assert "Which one is it? Kim " in (asked := till.scan(ISBN)) and "Kim (Used, good)" in asked
    make_book("card", title="Birthday card", is_listed=False)
    assert "Birthday card" in till.scan("birthday") and "Nothing was found" in till.scan(
        "9781999900014"
    )
    assert "Kim (Used, good) kim-used" in till.do("add", edition=used.pk)


def test_a_copy_in_the_customers_hand_can_be_sold(make_book, assistant):
    edition, till = printed(make_book("a", stock=0)), Screen(assistant, "sale")
    assert "is not in stock" in till.scan("a")
    till.do("card", total="10")
    assert not Order.objects.exists()
    till.do("found", edition=edition.pk)
    till.do("card", total="10")
    assert ledger("a") == [(1, "count"), (-1, "sale")]


def test_a_copy_that_a_web_buyer_has_ordered_is_not_found_again(make_book, make_order, assistant):
    book, till = make_book("a", stock=1), Screen(assistant, "sale")
    till.scan("a")
    order = make_order({book: 1})
    assert f"is ordered: #{order.number}" in till.do("card", total="10")
    assert "may be one that has been ordered" in till.do("found", edition=printed(book).pk)
    assert stock("a") == 0
    till.do("extra", edition=printed(book).pk)
    assert "looks like a barcode" in till.do("cash", total="10", cash_given="209780306406157")
    till.do("card", total="10")
    assert ledger("a")[-2:] == [(1, "count"), (-1, "sale")]


def test_a_delivery_is_added_once_and_names_the_preorders_it_fills(
    kim, make_book, make_order, ann, assistant, next_month
):
    order = make_order({make_book("new", stock=0, release_date=next_month): 2}, member=ann)
    screen = Screen(assistant, "delivery")
    screen.scan(ISBN, f"11*{ISBN}", "3*new")
    assert stock("kim") == 5
    for _ in range(2):
        result = screen.do("finish", note="Invoice 7")
    assert f"2 × Book new#{order.pk}" in result and (stock("kim"), stock("new")) == (17, 1)
    assert printed(kim).movements.last().note == "Invoice 7"


def test_a_stocktake_allows_for_sales_and_orders(kim, make_book, make_order, assistant, api):
    make_book("unseen")
    services.mark_ready(make_order({kim: 1}))  # Behind the counter.
    make_order({kim: 1})  # Still on the shelf, which should have 4.
    count, second = Screen(assistant, "count"), Screen(assistant, "count")
    sale(api(assistant), "kim")
    assert "3 expected" in count.scan("kim", "kim")
    second.scan("2*kim")
    sale(api(assistant), "kim")
    count.do("finish")
    second.do("finish")
    assert (ledger("kim")[-2:], stock("kim"), stock("unseen")) == (
        [(-1, "sale"), (-1, "count")],
        0,
        5,
    )


def test_a_second_stocktake_does_not_correct_the_same_error_again(kim, assistant):
    screens = [Screen(assistant, "count") for _ in range(2)]
    for screen in screens:
        screen.scan("4*kim")
    for screen in screens:
        screen.do("finish")
    assert stock("kim") == 4


def test_a_count_of_the_whole_shop_spares_what_came_in_meanwhile(kim, make_book, assistant):
    make_book("lost")
    (count := Screen(assistant, "count")).scan("5*kim")
    make_book("fresh")
    assert "1 differs from the stock" in count.do("rest")
    count.do("finish")
    assert [stock(sku) for sku in ("kim", "lost", "fresh")] == [5, 0, 5]


def test_the_days_takings_go_by_payment(
    kim, assistant, staff_client, shipping_shop, make_order, client
):
    edition = printed(kim)
    refunds.issue_refund(
        sell({edition.pk: 2}, Payment.CASH, key="a", by=assistant), key="r", amount=Decimal(3)
    )
    sell({edition.pk: 1}, Payment.CARD, key="b", by=assistant)
    services.record_payment(make_order({kim: 1}, payment="bank-transfer"))
    client.force_login(assistant)

    def rows(browser):
        page = html.fromstring(browser.get("/admin/counter/takings/").text)
        return [(row[0].text, row[-1].text) for row in page.xpath("//table[@class='bill']//tr[td]")]

    assert rows(client) == [("Card", "$10.00"), ("Cash", "$17.00"), ("Total", "$27.00")]
    assert rows(staff_client)[0] == ("Bank transfer", "$10.00")


@pytest.mark.parametrize(
    ("counted", "typed", "reason", "left"),
    [(5, 15, "count", 15), (3, 3, "import", 3), (2, 4, "count", 2), (4, 1, "import", 1)],
)
def test_a_stocktake_undoes_no_later_figure(kim, assistant, counted, typed, reason, left):
    (screen := Screen(assistant, "count")).scan(f"{counted}*kim")
    save_books([Edit("kim", {"stock": typed})], reason=reason)
    screen.do("finish")
    assert stock("kim") == left


def test_a_stocktake_names_the_orders_whose_copies_are_missing(kim, make_order, assistant):
    order = make_order({kim: 2})
    (screen := Screen(assistant, "count")).scan("0*kim")
    assert f"back in stock: 2 × Kim#{order.pk}" in screen.do("finish") and stock("kim") == 0


def test_it_asks_even_if_the_new_copy_seems_sold_out(kim, add_edition, assistant, api):
    add_edition(kim, "kim-used", isbn=ISBN, condition="good")
    change_books(stock=0)
    assert "Which one is it?" in Screen(assistant, "sale").scan(ISBN)
    assert sale(api(assistant), ISBN).status_code == 201 and stock("kim-used") == 0


def test_a_deleted_editions_sku_means_no_other(kim, add_edition, assistant, api):
    add_edition(kim, "kim-used", condition="good")
    delete_editions([printed(kim).pk])
    call, delivery = api(assistant), {"change": 10, "reason": "delivery"}
    assert call("POST", "/desk/stock/kim", delivery, **{"Idempotency-Key": "k"}).status_code == 404
    assert call("PUT", "/cart/kim", {"quantity": 1}).status_code == 404
