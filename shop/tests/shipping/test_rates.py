import pytest

from core.tests.browser_forms import open_form
from shop.cart.cart import Cart
from shop.shipping.models import ShippingRate, ShippingZone
from shop.tests.checkout.helpers import TO_BERLIN, review
from shop.tests.editions import printed

PLACES = {"DE": "10117", "FR": "75001", "ES": "28001", "SE": "11455"}


@pytest.fixture
def rates(shipping_shop):
    ShippingRate.objects.update(first_book=20)
    europe = ShippingZone.objects.create(name="Europe", countries=["DE", "FR", "ES"])
    canaries = ShippingZone.objects.create(name="Canaries", countries=["ES"], postcodes="35*; 38*")
    ShippingRate.objects.create(zone=europe, first_book=9)
    ShippingRate.objects.create(zone=canaries, first_book=14)
    for service, grams, price in [("Post", 2000, 5), ("Post", 500, 3), ("Express", 1000, 12)]:
        ShippingRate.objects.create(
            country="DE", service=service, max_weight=grams, first_book=price
        )


@pytest.fixture
def quote(rates, api, ann, make_book):
    def ask(country, postcode=None, *, copies=1, weight=None, **more):
        Cart.of_member(ann).set(printed(make_book("a", weight=weight)), copies)
        address = {
            "street": "1 Way",
            "city": "Town",
            "region": "M",
            "country": country,
            "postcode": postcode or PLACES[country],
        }
        body = {"delivery": "shipping", "payment": "bank-transfer", "address": address, **more}
        return api(ann)("POST", "/orders/quote", body).json()

    return ask


def test_the_most_specific_place_has_the_say(quote):
    places = [("DE",), ("FR",), ("ES",), ("ES", "35001"), ("SE",)]
    assert [quote(*place)["shipping"] for place in places] == [
        "3.00",
        "9.00",
        "9.00",
        "14.00",
        "20.00",
    ]


def test_weight_decides_the_step_and_the_services(quote):
    def offered(**parcel):
        return [(each["name"], each["price"]) for each in quote("DE", **parcel)["services"]]

    assert offered(weight=500) == [("Post", "3.00"), ("Express", "12.00")]
    assert offered(copies=2) == [("Post", "5.00"), ("Express", "12.00")]
    assert offered(weight=1001) == [("Post", "5.00")]
    assert "too heavy" in quote("DE", weight=2001)["detail"]
    assert quote("DE", service="Express")["total"] == "22.00"
    assert "cannot take this order" in quote("DE", weight=1001, service="Express")["detail"]


def test_a_part_of_a_country_may_be_all_that_is_shipped_to(quote):
    ShippingRate.objects.exclude(zone__name="Canaries").delete()
    assert "does not ship to this part" in quote("ES")["detail"]


def test_each_tab_orders_the_service_that_it_shows(rates, client, ann, make_book):
    client.force_login(ann)
    Cart.of_member(ann).add(printed(make_book("a")))
    assert "?service=Express" in review(client, TO_BERLIN).text
    express = open_form(client, "/checkout/review/?service=Express")
    client.get("/checkout/review/?service=Post")
    client.post("/checkout/review/?service=Express", express)
    assert ann.orders.values_list("service", "shipping").get() == ("Express", 12)


def test_a_rate_has_one_place_and_no_twin(rates, submit):
    add, zone = "/admin/shop/shippingrate/add/", ShippingZone.objects.get(name="Europe").pk
    assert "either a country or a zone" in submit(add, country="DE", zone=zone, first_book="1").text
    assert "weight already" in submit(add, zone=zone, first_book="1").text
    several = submit(
        "/admin/shop/shippingzone/add/", name="N", countries=["DE", "AT"], postcodes="1*"
    )
    assert "need exactly one country" in several.text
