"""Pages that say what is so, and where to go next."""

import pytest
from allauth.account.models import EmailAddress

from accounts.models import Member
from accounts.tests.helpers import reauthenticated


def main_of(response):
    return response.text.partition("<main")[2].partition("</main>")[0]


@pytest.mark.parametrize(
    ("address", "way_on"),
    [
        ("/accounts/password/reset/key/done/", "/accounts/login/"),
        ("/accounts/password/reset/key/1-used/", "/accounts/password/reset/"),
        ("/accounts/password/reset/done/", "/accounts/password/reset/"),
        ("/accounts/inactive/", "/books/"),
        ("/accounts/login/?next=/cart/", "/accounts/signup/?next=%2Fcart%2F"),
        ("/api/v1/docs", "/"),
    ],
)
def test_a_guest_is_shown_a_way_on(db, client, address, way_on):
    response = client.get(address)
    assert f'href="{way_on}"' in (response.text if "api" in address else main_of(response))


@pytest.mark.parametrize(
    "address", ["/account/searches/", "/account/api-usage/", "/accounts/email/"]
)
def test_a_setting_leads_back_to_the_others(client, ann, address):
    client.force_login(ann)
    assert 'href="/account/"' in main_of(client.get(address))


def test_a_change_of_email_is_shown_until_it_is_cancelled(client, ann):
    EmailAddress.objects.create(user=ann, email="old@example.org", primary=True, verified=True)
    Member.objects.filter(pk=ann.pk).update(email="old@example.org")
    reauthenticated(ann, client)

    def press(button, email):
        return main_of(client.post("/accounts/email/", {button: "", "email": email}, follow=True))

    refused = press("action_add", "no address")
    assert 'value="no address"' in refused and "errorlist" in refused
    waiting = press("action_add", "new@example.org")
    assert "To confirm <strong>new@example.org" in waiting and 'name="action_remove"' in waiting
    cancelled = press("action_remove", "new@example.org")
    assert "Your address is <strong>old@example.org" in cancelled and "To confirm" not in cancelled


@pytest.mark.parametrize("offers_pickup", [True, False])
def test_the_home_page_promises_pickup_only_if_the_shop_offers_it(
    client, make_book, set_shop, offers_pickup
):
    make_book("a")
    set_shop(offers_pickup=offers_pickup)
    assert ("collect at the shop" in client.get("/").text) == offers_pickup
