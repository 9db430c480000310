"""The main flows in Chromium, against `bookhall up`."""

import re
from urllib.parse import unquote

import pytest
from playwright.sync_api import expect

from project.tests import scenarios
from project.tests.browsing import click, sign_up
from project.tests.sites import ON_THE_DEMO_SITE, eventually

pytestmark = ON_THE_DEMO_SITE


def expect_selection(page, site, tags):
    page.wait_for_url(lambda url: unquote(url).endswith(f"?tags={tags}"))
    count = site.get(f"/api/v1/books?tags={tags}").json()["count"]
    expect(page.locator("#book-count")).to_have_text(re.compile(rf"^{count} books?$"))


@pytest.mark.main_flow
@pytest.mark.parametrize("scripts", [True, False], ids=["with-javascript", "without-javascript"])
def test_a_reader_signs_up_narrows_orders_follows_and_writes(site, open_browser, scripts):
    page = open_browser(java_script_enabled=scripts)
    sign_up(page, f"reader-{scripts}")

    page.goto("/books/")
    click(page, "link", re.compile(r"^victorian \d"))
    expect_selection(page, site, "victorian")
    click(page, "link", re.compile(r"^gothic \d"))
    expect_selection(page, site, "victorian,gothic")
    click(page, "link", "and: change to or")
    expect_selection(page, site, "victorian|gothic")
    click(page, "link", "Exclude romance")
    expect_selection(page, site, "victorian|gothic,-romance")

    before = site.get("/api/v1/books/demo-frankenstein").json()["stock"]
    click(page, "link", "Frankenstein")
    click(page, "button", "Add to cart")
    click(page, "link", "Go to the cart")
    page.get_by_label("Copies of Frankenstein").fill("2")
    click(page, "button", "Update")
    click(page, "button", "Check out")
    page.get_by_label("Name", exact=True).fill("A. Reader")
    click(page, "button", "Review the order")
    click(page, "button", "Place order")
    expect(page.locator("main")).to_contain_text("2 × Frankenstein")
    expect(page.get_by_text("Being prepared")).to_be_visible()
    assert site.get("/api/v1/books/demo-frankenstein").json()["stock"] == before - 2

    click(page, "link", "People")
    page.get_by_label("Find a member").fill("nemo")
    click(page, "button", "Find")
    click(page, "link", "Captain Nemo")
    click(page, "button", "Follow")
    expect(page.get_by_role("button", name="Unfollow")).to_be_visible()
    click(page, "link", "Send a message")
    page.get_by_label("Your message").fill("<b>Ahoy</b> 𠮷📚")
    click(page, "button", "Send")
    expect(page.locator("#thread .message.own p")).to_have_text("<b>Ahoy</b> 𠮷📚")
    inbox = site.get("/api/v1/inbox", headers=site.token_header("demo-nemo")).json()["items"]
    assert (inbox[-1]["sender"], inbox[-1]["text"]) == (f"reader-{scripts}", "<b>Ahoy</b> 𠮷📚")


def test_the_owner_claims_the_site_and_resets_a_password_from_the_console(site, open_browser):
    site.call(scenarios.dismiss_owners)  # Other tests on this site appoint their own.
    page = open_browser()
    sign_up(page, "boss", site.owner_link)
    expect(page.get_by_role("heading", name="Today in the shop")).to_be_visible()

    page = open_browser()
    assert page.goto(site.owner_link).status == 404
    page.goto("/accounts/password/reset/")
    page.get_by_label("Email").fill("boss@example.org")
    page.get_by_label("Email").press("Enter")
    page.goto(eventually(lambda: re.search(r"http\S+/reset/key/\S+", site.said))[0])
    expect(page.get_by_role("heading", name="Change Password")).to_be_visible()


def test_no_page_is_wider_than_a_small_phone(open_browser):
    page = open_browser(viewport={"width": 360, "height": 740})
    sign_up(page, "a-reader-with-the-longest-name-allowed")
    page.goto("/books/demo-moby-dick/")
    click(page, "button", "Add to cart")
    for address in (
        *("/", "/books/?tags=fiction,horror|mystery,-romance", "/books/demo-moby-dick/", "/cart/"),
        *("/checkout/", "/ranking/", "/people/", "/people/demo-jo/", "/messages/", "/account/"),
        *("/messages/to/demo-jo/", "/messages/share/demo-moby-dick/"),
        "/people/a-reader-with-the-longest-name-allowed/",
    ):
        assert page.goto(address).ok
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, address
