"""From a search to a paid, shipped and refunded order, in Chromium against `bookhall up`."""

import re
from decimal import Decimal

import pytest
from playwright.sync_api import expect

from project.tests.browsing import click, sign_up
from project.tests.sites import Site, eventually
from shop.tests.payments.stand_in import KEY, WEBHOOK_SECRET, StandIn, signed

pytestmark = pytest.mark.slow


@pytest.fixture
def stripe():
    with StandIn() as stand_in:
        yield stand_in


@pytest.fixture
def site(tmp_path, migrated, stripe, make_book):
    make_book("frankenstein", title="Frankenstein", price=Decimal("9.99"))
    with Site(
        tmp_path,
        STRIPE_SECRET_KEY=KEY,
        STRIPE_WEBHOOK_SECRET=WEBHOOK_SECRET,
        BOOKHALL_STRIPE_API_URL=stripe.url,
        **migrated,
    ) as site:
        yield site.up()


def deliver_webhooks(site, stripe):
    for event in eventually(stripe.undelivered):
        body, headers = signed(event)
        assert site.request("POST", "/stripe/webhook/", content=body, headers=headers).is_success


def stock(site):
    return site.get("/api/v1/books/frankenstein").json()["stock"]


def fill(page, answers):
    for label, answer in answers.items():
        page.locator("main, #content").get_by_label(label).first.fill(answer)


def offer_shipping(owner):
    owner.goto("/admin/shop/shippingrate/add/")
    owner.get_by_label("Country").select_option(label="Austria")
    fill(owner, {"For the first book": "4.50"})
    owner.get_by_role("button", name="Save", exact=True).click()
    expect(owner.get_by_text("was added successfully")).to_be_visible()


def find_and_check_out(buyer):
    buyer.goto("/")
    buyer.get_by_label("Search the books").first.fill("frankenstien")
    buyer.keyboard.press("Enter")
    buyer.wait_for_url(re.compile("q=frankenstien"))
    click(buyer, "link", "Frankenstein")
    click(buyer, "button", "Add to cart")
    click(buyer, "link", "Go to the cart")
    click(buyer, "button", "Check out")
    fill(buyer, {"Name": "Ada Reader", "Email": "ada@example.org"})
    buyer.get_by_label("Ship to an address").check()
    buyer.get_by_label("Country").select_option(label="Austria")
    fill(buyer, {"Street and number": "Josefsplatz 1", "Town or city": "Wien", "Postcode": "1010"})
    buyer.get_by_label("Pay online").check()
    click(buyer, "button", "Review the order")
    expect(buyer.locator("main")).to_contain_text("$14.49")
    click(buyer, "button", "Place order and pay")


def expect_status(buyer, status):
    buyer.reload()
    expect(buyer.locator("main .status")).to_have_text(status)


def expect_mail(site, subject):
    eventually(lambda: f"Subject: {subject}" in site.said)


def test_from_a_search_to_a_paid_shipped_and_refunded_order(site, stripe, open_browser):
    owner, buyer, before = open_browser(), open_browser(), stock(site)
    sign_up(owner, "boss", site.owner_link)
    offer_shipping(owner)

    find_and_check_out(buyer)
    expect(buyer.get_by_role("heading")).to_have_text("1449 usd")
    assert stock(site) == before - 1
    click(buyer, "link", "Back")
    expect(buyer.locator("main .status")).to_have_text("Awaiting payment")
    click(buyer, "link", "Pay now")
    click(buyer, "button", "Pay")
    expect(buyer.locator("main .status")).to_have_text("Being prepared")
    (session,) = stripe.sessions
    number = session["client_reference_id"]
    deliver_webhooks(site, stripe)
    expect_mail(site, f"Your receipt for order {number}")

    owner.goto("/admin/shop/order/")
    click(owner, "link", "Ada Reader")
    owner.get_by_role("link", name="Ship", exact=True).click()
    fill(owner, {"Carrier": "Post", "Tracking number": "RR123456785AT"})
    click(owner, "button", "Mark shipped")
    expect_mail(site, f"Order {number} is on its way")
    expect_status(buyer, "Shipped")
    expect(buyer.locator("main")).to_contain_text("RR123456785AT")

    stripe.refund_status = "pending"
    owner.get_by_role("link", name="Refund", exact=True).click()
    click(owner, "button", "Refund everything")
    click(owner, "button", "Confirm the refund")
    (refund,) = eventually(lambda: stripe.refunds)
    assert (refund["amount"], refund["payment_intent"]) == (1449, session["payment_intent"])
    stripe.end_refund(refund, "succeeded")
    deliver_webhooks(site, stripe)
    expect_mail(site, f"A refund on order {number}")
    expect_status(buyer, "Refunded")
    expect(buyer.locator(".history")).to_contain_text("Refund paid $14.49")
    assert stock(site) == before
    assert site.said.count(f"Subject: Your receipt for order {number}") == 1
    assert "Traceback" not in site.said
