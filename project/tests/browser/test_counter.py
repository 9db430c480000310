"""The counter in Chromium, with a keyboard that types as fast as a scanner."""

import re

from playwright.sync_api import expect

from project.tests import scenarios
from project.tests.browsing import click, use_session
from project.tests.sites import ON_THE_DEMO_SITE

pytestmark = ON_THE_DEMO_SITE

FORTHCOMING, HARDBACK, NEW_AND_USED = "9790123456730", "9790123456723", "9790123456716"


def test_a_delivery_fills_a_preorder_and_two_books_are_sold_by_keyboard(site, open_browser):
    sessions = site.call(scenarios.buyer_and_assistant)
    buyer, till = open_browser(), open_browser(viewport={"width": 820, "height": 1100})
    use_session(buyer, site, sessions["buyer"])
    use_session(till, site, sessions["assistant"])

    def stock(sku):
        return site.get(f"/api/v1/books/{sku}").json()["stock"]

    buyer.goto("/books/demo-lost-property/")
    buyer.get_by_label("Hardback · Signed").check()
    click(buyer, "button", "Add to cart")
    buyer.goto("/checkout/")
    buyer.get_by_label("Name").first.press("Enter")
    expect(buyer.get_by_text("Pre-order, out on")).to_be_visible()
    buyer.locator("main form button").last.click()
    expect(buyer.get_by_text("Pre-ordered")).to_be_visible()
    number = re.search(r"orders/(\d+)", buyer.url)[1]

    till.goto("/admin/counter/delivery/")
    till.keyboard.type(f"{FORTHCOMING}\n" * 3)
    till.keyboard.press("F2")
    expect(till.locator("#done")).to_contain_text(f"1 × Lost Property (Hardback · Signed)#{number}")
    assert stock("demo-lost-property-hb") == 2
    buyer.reload()
    expect(buyer.get_by_text("Being prepared")).to_be_visible()

    before = stock("demo-pride-and-prejudice-hb")
    till.goto("/admin/counter/")
    till.keyboard.type(f"{NEW_AND_USED}\n{HARDBACK}\n")  # The second scan waits for the answer.
    expect(till.get_by_text("Which one is it?")).to_be_visible()
    expect(till.locator(".choices button").first).to_be_focused()
    till.keyboard.press("ArrowDown")
    till.keyboard.press("Enter")
    expect(till.locator(".figure")).to_have_text("$23.50")
    till.keyboard.press("F3")
    till.keyboard.type("30")
    till.keyboard.press("F2")
    expect(till.locator("#done")).to_contain_text("$6.50 change")
    assert (stock("demo-pride-and-prejudice-used"), stock("demo-pride-and-prejudice-hb")) == (
        0,
        before - 1,
    )

    # The next customer. A barcode that is not known stays in sight.
    till.keyboard.type(f"9780306406157\n{HARDBACK}\n")
    expect(till.locator(".figure")).to_have_text("$19.00")
    expect(till.get_by_role("alert")).to_contain_text("Nothing was found for “9780306406157”")
    till.reload()
    expect(till.locator(".figure")).to_have_text("$19.00")

    # A scan counts wherever the focus is, and nothing is paid while a question is open.
    till.keyboard.press("F3")
    till.keyboard.type(f"50{HARDBACK}\n")
    expect(till.locator(".figure")).to_have_text("$38.00")
    expect(till.get_by_label("Cash given")).to_have_value("50")
    till.keyboard.type("persuasion\n")
    expect(till.get_by_text("Which one is it?")).to_be_visible()
    till.keyboard.press("F2")
    till.keyboard.press("Escape")
    till.keyboard.type(f"{HARDBACK}\n")
    expect(till.locator(".figure")).to_have_text("$57.00")
