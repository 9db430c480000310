"""The main pages on a phone: axe-core in light and dark, and the storefront's weight."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from project.tests import scenarios
from project.tests.browsing import click, use_session
from project.tests.sites import ON_THE_DEMO_SITE

pytestmark = ON_THE_DEMO_SITE

PHONE = {"width": 360, "height": 740}
BOOK = "/books/demo-pride-and-prejudice/"
SERIAL = "/books/demo-slow-post/"
STOREFRONT = [
    *("/", "/books/?tags=fiction,horror|mystery,-romance", BOOK, SERIAL),
    *("/tags/", "/ranking/", "/cart/", "/checkout/"),
]
FOR_GUESTS = ["/accounts/login/", f"{SERIAL}read/1/"]
FOR_MEMBERS = [
    *("/people/demo-jo/", "/people/demo-jo/shelves/", f"{BOOK}shelve/", "/shelves/import/"),
    *("/clubs/", "/messages/", "/messages/to/demo-jo/", "/account/", "/accounts/email/"),
]
FOR_STAFF = [
    *("/admin/", "/admin/shop/book/", "/admin/shop/order/", "/admin/auth/group/add/"),
    "/analytics/",
]
EVERY_RULE = {"resultTypes": ["violations"]}
COLOUR_RULES = {**EVERY_RULE, "runOnly": ["color-contrast", "link-in-text-block"]}
MOST_BYTES = 150_000
# Uncompressed, and counting what came from the cache, which is the most that a page can weigh.
WEIGHT = """performance.getEntries()
    .filter(entry => "decodedBodySize" in entry && entry.initiatorType !== "img")
    .reduce((sum, entry) => sum + entry.decodedBodySize, 0)"""
LACKS_HTMX = """!window.htmx && !!document.querySelector("[hx-boost], [hx-get], [hx-post]")"""


@pytest.fixture
def phone(open_browser):
    return open_browser(viewport=PHONE)


def serious_faults(page):
    for scheme, rules in (("light", EVERY_RULE), ("dark", COLOUR_RULES)):
        page.emulate_media(color_scheme=scheme)
        # Or a colour that fades to the new scheme is judged half way there.
        page.evaluate("document.getAnimations().forEach(fade => fade.finish())")
        for fault in Axe().run(page, options=rules).response["violations"]:
            if fault["impact"] in ("serious", "critical"):
                yield f"{fault['id']} in {scheme} on {page.url}: {fault['nodes'][0]['html']}"


def fill_the_cart(page):
    page.goto(BOOK)
    click(page, "button", "Add to cart")
    page.get_by_text("is in your cart").wait_for()


def test_a_members_pages_are_accessible_and_the_storefront_is_light(site, phone):
    """A member's storefront holds more than a guest's, and loads more scripts."""
    use_session(phone, site, site.call(scenarios.sign_in_an_owner, "phone-owner"))
    fill_the_cart(phone)
    faults = []
    for address in STOREFRONT + FOR_MEMBERS + FOR_STAFF:
        response = phone.goto(address)
        assert response.ok and "/login/" not in phone.url
        assert not phone.evaluate(LACKS_HTMX), address
        if address in STOREFRONT:
            assert len(response.body()) < phone.evaluate(WEIGHT) < MOST_BYTES, address
        faults.extend(serious_faults(phone))
    assert faults == []


def test_a_guests_pages_and_the_api_reference_are_accessible(phone):
    faults = []
    for address in FOR_GUESTS:
        assert phone.goto(address).ok
        faults.extend(serious_faults(phone))
    phone.goto("/api/v1/docs")
    phone.get_by_text("/api/v1/books").first.wait_for()
    # Its routes are all alike, and checking every one would double the time of this file.
    sections = phone.locator(".opblock-tag-section")
    sections.evaluate_all("all => all.slice(1).forEach(section => section.remove())")
    assert [*faults, *serious_faults(phone)] == []


def test_faults_are_found_in_each_scheme(phone):
    phone.goto("/accounts/login/")
    phone.add_style_tag(content="h1 { color: #444 }")
    phone.get_by_role("button", name="Sign in").evaluate("button => button.textContent = ''")
    found = [fault.partition(" on ")[0] for fault in serious_faults(phone)]
    assert found == ["button-name in light", "color-contrast in dark"]


def test_the_first_screen_has_books_on_it(phone):
    for address in ("/", "/books/", "/books/?q=the"):
        phone.goto(address)
        expect(phone.locator("main .cover:visible").first).to_be_in_viewport(ratio=1)


def test_a_refused_field_is_brought_into_view(phone):
    fill_the_cart(phone)
    phone.goto("/checkout/")
    phone.get_by_label("Name").fill("Ada Reader")
    phone.get_by_label("Email").fill("ada@example.org")
    phone.get_by_label("A note for the shop").evaluate("note => note.value = 'x'.repeat(5000)")
    click(phone, "button", "Review the order")
    expect(phone.locator("[aria-invalid=true]")).to_be_in_viewport()
