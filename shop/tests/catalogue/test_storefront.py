import re
from decimal import Decimal

import pytest
from django.contrib.auth.models import Permission

from core.redis.client import redis
from core.tests.browser_forms import open_form
from shop.catalogue.models import Book
from shop.storefront import queries as storefront_queries
from shop.storefront.models import PolicyPage, Storefront
from shop.tests.editions import ebook, printed

DETAILS = "/admin/shop/storefront/"


def test_the_shops_details_reach_every_page_at_once(submit, page, drift):
    assert "Bookhall" in page("/").css_first(".brand").text()
    submit(DETAILS, name="Quill", address="1 High St\nHay", email="hi@example.org", country="GB")
    home = page("/")
    assert home.css_first(".brand").text(strip=True) == "Quill"
    assert "1 High St\nHay" in home.css_first("footer").text()
    assert home.css_first("footer address a").attrs["href"] == "mailto:hi@example.org"
    assert (Storefront.objects.get().country, drift()) == ("GB", [])


def test_a_currency_and_country_must_exist(submit):
    assert submit(DETAILS, currency="ZZZ", country="ZZ").text.count("Select a valid choice") == 2
    assert not Storefront.objects.exists()


def test_the_logo_is_shown_replaced_and_removed(submit, page, picture, stored, client):
    submit(DETAILS, logo_upload=picture("red", (100, 100)))
    submit(DETAILS, logo_upload=picture("blue", (100, 100)))
    submit(DETAILS, name="Quill")
    (file,) = stored()
    assert client.get(page("/").css_first(".logo").attrs["src"]).getvalue() == file.read_bytes()
    submit(DETAILS, **{"logo_upload-clear": "on"})
    assert (stored(), page("/").css(".logo")) == (set(), [])


def test_staff_see_and_change_only_what_they_may(make_member, make_book, client):
    clerk, book = make_member("clerk", is_staff=True), make_book("a", series="Oz")
    client.force_login(clerk)
    assert client.get(DETAILS).status_code == 403
    clerk.user_permissions.set(Permission.objects.filter(codename__startswith="view_"))
    for path in (DETAILS, f"/admin/shop/book/{book.pk}/change/"):
        assert (client.get(path).status_code, client.post(path).status_code) == (200, 403)
    assert client.get(f"/admin/shop/series/{book.series_id}/change/").status_code == 200


def test_a_policy_page_is_in_the_footer_until_it_is_deleted(submit, page, staff_client, client):
    page("/")
    submit("/admin/shop/policypage/add/", title="Returns", slug="returns", body="**14** days")
    link = page("/").css_first("footer nav a")
    assert (link.text(), link.attrs["href"]) == ("Returns", "/policies/returns/")
    assert page("/policies/returns/").css_first(".prose strong").text() == "14"
    policy = PolicyPage.objects.get()
    staff_client.post(f"/admin/shop/policypage/{policy.pk}/delete/", {"post": "yes"})
    assert "Returns" not in page("/").css_first("footer").text()
    assert client.get("/policies/returns/").status_code == 404


def test_a_shop_in_yen_shows_no_decimals(set_shop, make_book, client, staff_client, api):
    set_shop(currency="JPY")
    book = make_book("a", price=Decimal(980), ebook_price=Decimal(450), ebook_file="a", tags="sea")
    pages = [client.get(path).text for path in ("/books/a/", "/tags/sea/")]
    pages += [
        staff_client.get(f"/admin/shop/book/{path}").text for path in ("", f"{book.pk}/change/")
    ]
    for text in pages:
        assert re.search("980|450", text) and not re.search(r"(980|450)\.0", text)
    item = api()("GET", "/books/a").json()
    assert (item["price"], item["ebook_price"], item["currency"]) == ("980", "450", "JPY")


@pytest.mark.parametrize("field", ["price", "ebook_price"])
def test_a_fraction_of_a_yen_is_refused(set_shop, make_book, submit, field):
    form = f"/admin/shop/book/{make_book('a').pk}/change/"
    set_shop(currency="JPY")
    assert "whole numbers" in submit(form, **{field: "9.50"}).text
    set_shop(currency="EUR")
    submit(form, **{field: "9.50"})
    assert (printed if field == "price" else ebook)(Book.objects.get()).price == Decimal("9.50")


def test_a_series_and_publisher_are_set_and_cleared_on_the_books_form(make_book, submit, api):
    form = f"/admin/shop/book/{make_book('a').pk}/change/"
    submit(form, series_name="Oz", series_position="1.5", publisher_name="Puffin")
    submit(form, publisher_name="")
    item = api()("GET", "/books/a").json()
    assert (item["series"], item["series_position"], item["publisher"]) == ("Oz", 1.5, None)


def test_an_older_copy_of_the_details_writes_only_its_changes(staff_client, set_shop):
    older = open_form(staff_client, DETAILS)
    set_shop(bank_details="IBAN 1", offers_pickup=False, currency="EUR")
    assert staff_client.post(DETAILS, older | {"name": "Quill"}).status_code == 302
    saved = Storefront.objects.values_list("name", "bank_details", "offers_pickup", "currency")
    assert saved.get() == ("Quill", "IBAN 1", False, "EUR")


def test_an_older_copy_of_a_policy_or_their_list_writes_only_its_changes(staff_client):
    policy = PolicyPage.objects.create(title="Returns", slug="returns", body="14 days")
    listing, form = "/admin/shop/policypage/", f"/admin/shop/policypage/{policy.pk}/change/"
    older_list, older_form = open_form(staff_client, listing), open_form(staff_client, form)
    PolicyPage.objects.update(body="30 days", position=3)
    assert staff_client.post(form, older_form | {"title": "Refunds"}).status_code == 302
    assert staff_client.post(listing, older_list | {"_save": "Save"}).status_code == 302
    assert PolicyPage.objects.values_list("title", "body", "position").get() == (
        "Refunds",
        "30 days",
        3,
    )


def test_details_that_redis_kept_from_before_an_upgrade_are_read_again(set_shop):
    set_shop(hold_days=12)
    redis().set(
        storefront_queries.DETAILS.name(""), '{"shop": {"transfer_days": 12}, "policies": []}'
    )
    assert storefront_queries.shop_details().hold_days == 12


@pytest.mark.parametrize(
    ("model", "typed", "other"),
    [
        ("policypage", {"title": "Returns", "slug": "returns", "body": "A\r\nB"}, {"body": "C"}),
        ("shippingrate", {"country": "DE", "first_book": "4.50"}, {"first_book": "5"}),
        ("taxrate", {"country": "DE", "percent": "7"}, {"ebook_percent": "19"}),
    ],
)
def test_adding_the_same_again_is_no_error_unless_it_differs(staff_client, model, typed, other):
    path = f"/admin/shop/{model}/add/"
    for _time in range(2):
        page = staff_client.post(path, open_form(staff_client, path) | typed, follow=True)
        assert page.context["cl"].result_count == 1
    refused = staff_client.post(path, open_form(staff_client, path) | typed | other)
    assert "already exists" in refused.text
