"""What the admin tells a new owner."""

import pytest
from django.utils import timezone

from accounts.models import Mail
from project.models import Demo
from shop.catalogue.models import Book
from shop.storefront.models import PolicyPage
from shop.tests.desk.helpers import select, texts


def test_the_first_screen_offers_to_remove_the_demo_once(staff_client, make_book):
    sample = make_book("sample")
    Demo.objects.create().books.add(sample)
    make_book("mine")
    (form,) = select(staff_client.get("/admin/"), "#demo form")

    page = staff_client.post(form.attributes["action"], follow=True)
    assert list(Book.objects.values_list("sku", flat=True)) == ["mine"]
    assert not select(page, "#demo")

    again = staff_client.post(form.attributes["action"], follow=True)
    assert texts(again, ".messagelist li") == ["This site has no demo to remove."]


def test_the_menu_leads_to_the_traffic_reports_and_keeps_roles_with_members(staff_client):
    page = staff_client.get("/admin/")
    assert texts(page, ".menu caption")[-3:] == ["Analytics", "Members", "Community"]
    assert select(page, ".app-analytics tbody a")[0].attributes["href"] == "/analytics/"
    assert "Groups" in texts(page, ".app-accounts tbody th")
    assert texts(page, ".app-community tbody th")[0] == "Complaints"


def test_the_first_screen_shows_a_buyers_message_until_it_is_answered(
    staff_client, make_book, make_order, ann, api
):
    order = make_order({make_book("kim"): 1}, member=ann)
    assert not select(staff_client.get("/admin/"), "#questions")

    api(ann)("POST", f"/orders/{order.pk}/messages", {"text": "When?", "key": "a"})
    (link,) = select(staff_client.get("/admin/"), "#questions a.act")
    assert "When?" in staff_client.get(link.attributes["href"], follow=True).text

    staff_client.post(f"/messages/order/{order.pk}/", {"text": "Today."})
    assert not select(staff_client.get("/admin/"), "#questions")


def test_long_filters_are_folded_until_used_and_an_empty_list_has_none(
    staff_client, make_book, make_order
):
    def unfolded(query=""):
        page = staff_client.get(f"/admin/shop/order/{query}")
        return texts(page, "#changelist-filter [open] summary")

    assert unfolded() == []
    make_order({make_book("kim"): 1})
    assert unfolded() == ["Work to do"]
    assert unfolded("?status__exact=shipped") == ["Work to do", "Status"]


def test_a_shipping_rate_names_the_currency_and_fits_it(staff_client, set_shop):
    set_shop(currency="JPY")
    rate = {"country": "JP", "first_book": "4.50", "each_further_book": "0"}
    page = staff_client.post("/admin/shop/shippingrate/add/", rate)
    assert texts(page, ".field-first_book label") == ["For the first book (JPY):"]
    assert texts(page, ".errorlist") == ["Prices in JPY are whole numbers."]


@pytest.mark.parametrize(
    ("address", "title", "advice"),
    [
        ("/admin/shop/taxrate/", "Tax rates", "no tax is charged"),
        ("/admin/shop/book/", "Books", "Import a spreadsheet"),
        ("/admin/shop/book/?q=absent", "Books", "Nothing matches"),
    ],
)
def test_an_empty_list_says_what_to_do(staff_client, address, title, advice):
    page = staff_client.get(address)
    assert texts(page, "#content h1") == [title]
    assert advice in texts(page, ".nothing")[0]


def test_a_list_offers_to_show_all_only_once_it_is_narrowed(staff_client, make_book):
    make_book("kim")
    make_book("emma")
    assert not select(staff_client.get("/admin/shop/book/"), ".found")
    page = staff_client.get("/admin/shop/book/?q=kim&is_listed__exact=1")
    assert texts(page, ".found") == ["1 found. Show all"]
    assert select(page, "#changelist-search [name=is_listed__exact]")


def test_mail_is_filtered_by_whether_it_was_sent(staff_client):
    Mail.objects.create(to="a@example.org", subject="Gone", sent_at=timezone.now())
    Mail.objects.create(to="a@example.org", subject="Stuck")
    for is_empty, chosen, subject in (("0", "Sent", "Gone"), ("1", "Not sent", "Stuck")):
        page = staff_client.get(f"/admin/accounts/mail/?sent_at__isempty={is_empty}")
        assert texts(page, "#changelist-filter .selected") == [chosen]
        assert texts(page, ".field-subject") == [subject]


def test_a_policys_position_is_labelled_in_the_list(staff_client):
    PolicyPage.objects.create(title="Returns", slug="returns", body="Within 30 days.")
    (field,) = select(
        staff_client.get("/admin/shop/policypage/"), ".field-position input[type=number]"
    )
    assert field.attributes["aria-label"] == "position"
