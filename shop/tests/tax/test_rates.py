from decimal import Decimal as D

import pytest

from shop.cart.cart import Cart
from shop.orders.addresses import Address
from shop.storefront.places import Place
from shop.tax.models import TaxRate
from shop.tax.queries import rate_at
from shop.tests.checkout.helpers import PICKUP, agree, review
from shop.tests.editions import ebook

ADD = "/admin/shop/taxrate/add/"
SHIPPED = {"delivery": "shipping", "payment": "bank-transfer"}


@pytest.fixture
def rates(submit):
    for country, region, postcodes, percent in [
        ("US", "New York", "", "4"),
        ("US", "ny", "100*", "8.875"),
        ("US", "", "10001", "9"),
        ("US", "", "12200...12299", "8"),
        ("US", "NM", "", "4.8750"),
        ("ES", "", "", "4"),
        ("ES", "", "35*, 38*", "0"),
    ]:
        assert (
            submit(
                ADD, country=country, region=region, postcodes=postcodes, percent=percent
            ).status_code
            == 302
        )


@pytest.mark.parametrize(
    ("place", "percent"),
    [
        (("US", "OR", "97301"), "0"),
        (("US", "N.Y.", "14201"), "4"),
        (("US", "new york", "10012-1234"), "8.875"),
        (("US", "NY", "100011234"), "9"),
        (("US", "NY", "12207"), "8"),
        (("US", "Oregon", "14201"), "4"),  # The parcel goes to Buffalo.
        (("US", "Nwe York", "14201"), "4"),
        (("ES", "Madrid", "28001"), "4"),
        (("ES", "Canarias", "35001"), "0"),
        (("FR", "", "75001"), "0"),
    ],
)
def test_the_most_specific_row_wins(rates, place, percent):
    assert rate_at(Place.of(*place)).percent == D(percent)


@pytest.mark.parametrize(
    ("typed", "problem"),
    [
        ({"country": "US", "region": "Narnia"}, "has no region"),
        ({"country": "US", "postcodes": "1234"}, "is no postcode"),
        ({"country": "US", "postcodes": "200...100"}, "is no postcode"),
        ({"country": "*", "region": "NY"}, "needs exactly one country"),
        ({"country": "US", "region": "NY"}, "already exists"),
    ],
)
def test_a_row_that_could_never_apply_is_refused(rates, submit, typed, problem):
    assert problem in submit(ADD, percent="1", **typed).text


def test_each_kind_of_goods_has_its_rate(
    make_book, make_manuscript, make_order, shipping_shop, set_shop, ann
):
    set_shop(prices_include_tax=False)
    TaxRate.objects.create(
        country="DE", percent=7, ebook_percent=5, other_percent=19, shipping_percent=50
    )
    books = {make_book("a"): 1, make_book("mug", format="other"): 1}
    order = make_order(books, ebooks=[make_manuscript("e").book], member=ann, **SHIPPED)
    assert sorted(line.tax for line in order.lines.all()) == [D("0.20"), D("0.70"), D("1.90")]
    assert order.tax == D("4.80")


def test_a_pickup_is_taxed_where_the_shop_is(
    rates, make_book, make_order, shipping_shop, set_shop, staff_client
):
    set_shop(country="US", prices_include_tax=False)
    assert "cannot tell where that is" in staff_client.get("/admin/").text
    set_shop(postcode="10012")
    assert "cannot tell where that is" not in staff_client.get("/admin/").text
    book, salem = make_book("a"), Address("1 Main St", "Salem", "OR", "97301", "US")
    orders = make_order({book: 1}), make_order({book: 1}, address=salem, **SHIPPED)
    assert [(order.tax, order.tax_region) for order in orders] == [(D("0.89"), "NY"), (0, "OR")]


def test_a_rate_for_all_states_is_to_be_reviewed(staff_client, submit):
    TaxRate.objects.create(country="DE", percent=7)
    rate = TaxRate.objects.create(country="US", percent=8)
    path = f"/admin/shop/taxrate/{rate.pk}/change/"
    assert rate_at(Place.of("US", "OR", "97301")) == rate
    for where in ("/admin/", "/admin/shop/taxrate/"):
        assert f'<a class="act" href="{path}">United States' in staff_client.get(where).text
    submit(path, is_reviewed="on")
    assert "charged throughout" not in staff_client.get("/admin/").text


def test_a_download_is_taxed_where_its_buyer_lives(
    rates, make_manuscript, set_shop, client, ann, api
):
    set_shop(country="ES", prices_include_tax=False)
    TaxRate.objects.create(country="FR", percent=D("5.5"), ebook_percent=25)
    Cart.of_member(ann).add(ebook(make_manuscript("e").book))
    # A program that sends no address gets the shop's rate.
    assert api(ann)("POST", "/orders/quote", PICKUP).json()["tax"] == "0.16"
    client.force_login(ann)
    typed = {
        "name": "Ann",
        "email": "a@example.org",
        "delivery": "download",
        "payment": "in-person",
    }
    assert "country" in review(client, typed).context["form"].errors
    assert "depends on your postcode" in review(client, typed | {"country": "US"}).text
    agree(client, review(client, typed | {"country": "FR"}))
    assert ann.orders.values_list("country", "tax").get() == ("FR", 1)


def test_a_postcode_that_fits_no_one_region_needs_the_region(make_manuscript, api, ann):
    TaxRate.objects.create(country="CA", region="ON", percent=13)
    make_manuscript("e")
    api(ann)("PUT", "/cart/e", {"quantity": 1, "format": "ebook"})

    def quote(region):
        address = {"country": "CA", "postcode": "K1A 0B1", "region": region}
        body = {"delivery": "download", "payment": "in-person", "address": address}
        return api(ann)("POST", "/orders/quote", body).json()

    assert all("region:" in quote(region)["detail"] for region in ("", "Ont."))
    assert quote("Ontario")["tax"] == "0.46"
