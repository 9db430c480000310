from decimal import Decimal

import pytest
from django.contrib.auth.models import Permission

from core.errors import Conflict
from core.tests.browser_forms import form_in
from shop.catalogue.models import Book
from shop.shipping.models import ShippingRate
from shop.storefront.models import Storefront
from shop.storefront.services import save_shop_details
from shop.tests.desk.helpers import said, texts
from shop.tests.editions import ebook, printed

PAGE = "/admin/shop/storefront/currency/"


@pytest.fixture
def priced(make_book):
    make_book("a", price=Decimal("8.99"), ebook_price=Decimal("0.01"))
    make_book("b", price=Decimal(0))
    make_book("c", price=None)
    ShippingRate.objects.create(country="*", first_book=4, each_further_book=1, free_from=50)


@pytest.fixture
def preview(staff_client):
    return lambda rate, new="JPY": staff_client.get(f"{PAGE}?old=USD&new={new}&rate={rate}")


def prices():
    return [(printed(book).price, ebook(book).price) for book in Book.objects.order_by("sku")]


def test_changing_it_asks_for_a_rate_and_shows_the_result_first(
    priced, submit, preview, staff_client, page, drift
):
    before = prices()
    assert submit("/admin/shop/storefront/", currency="JPY", name="Quill").url == f"{PAGE}?new=JPY"
    shown = preview("150.5")
    assert "Book aPrice$8.99¥1,353" in texts(shown, "#result tbody tr")
    assert (prices(), Storefront.load().currency, Storefront.load().name) == (
        before,
        "USD",
        "Quill",
    )
    answers = form_in(shown) | {"csrfmiddlewaretoken": ""}
    for _ in range(2):
        staff_client.post(f"{PAGE}?new=JPY", answers)
    assert prices() == [(1353, 2), (0, None), (None, None)]
    assert ShippingRate.objects.values_list(
        "first_book", "each_further_book", "free_from"
    ).get() == (602, 151, 7525)
    assert ("¥1,353" in page("/books/a/").text(), drift()) == (True, [])


def test_nothing_becomes_free_and_orders_keep_their_currency(
    priced, preview, staff_client, make_order
):
    order = make_order({Book.objects.get(sku="a"): 1})
    staff_client.post(f"{PAGE}?new=KWD", form_in(preview("0.3", "KWD")))
    order.refresh_from_db()
    assert prices()[0] == (Decimal("2.70"), Decimal("0.01"))
    assert (order.total, order.currency) == (Decimal("8.99"), "USD")


def test_a_rate_for_a_currency_that_has_gone_is_refused(priced, preview, staff_client):
    older_tab = form_in(preview("150"))
    staff_client.post(f"{PAGE}?new=EUR", form_in(preview("1", "EUR")))
    assert "just been changed to EUR" in said(staff_client.post(f"{PAGE}?new=JPY", older_tab))
    assert prices()[0][0] == Decimal("8.99")


@pytest.mark.parametrize(
    ("rate", "problem"), [("0", "greater"), ("", "required"), ("NaN", "number"), ("1e30", "digits")]
)
def test_a_wrong_rate_is_explained(rate, problem, priced, preview):
    assert problem in said(preview(rate))


def test_a_price_too_large_changes_nothing(priced, make_book, staff_client):
    make_book("dear", price=Decimal(1000))
    answer = staff_client.post(f"{PAGE}?new=JPY", {"old": "USD", "new": "JPY", "rate": "1e7"})
    assert ("too large" in said(answer), prices()[0][0]) == (True, Decimal("8.99"))


def test_only_a_shop_without_prices_needs_no_rate(submit, make_book):
    submit("/admin/shop/storefront/", currency="EUR")
    make_book("a")
    with pytest.raises(Conflict):
        save_shop_details({"currency": "JPY"})
    assert Storefront.load().currency == "EUR"


def test_it_needs_the_permission_to_change_prices(make_member, client):
    clerk = make_member("clerk", is_staff=True)
    clerk.user_permissions.add(Permission.objects.get(codename="change_storefront"))
    client.force_login(clerk)
    assert client.get(f"{PAGE}?new=JPY").status_code == 403
