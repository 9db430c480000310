"""An owner makes the shop their own and runs a sale, and buyers in two states pay what is due."""

import re
from decimal import Decimal

import pytest
from playwright.sync_api import expect

from project.tests.browser.test_accessibility import PHONE, serious_faults
from project.tests.browser.test_purchase import fill
from project.tests.browsing import PASSWORD, click, sign_up
from project.tests.sites import Site
from shop.storefront.themes import THEMES
from shop.tests.payments.stand_in import KEY, WEBHOOK_SECRET, StandIn

pytestmark = pytest.mark.slow


@pytest.fixture
def site(tmp_path, migrated, make_book):
    make_book("odes", title="Odes", price=Decimal("19.99"), tags="poetry")
    make_book("kim", title="Kim", price=Decimal("10.00"))
    with (
        StandIn() as stripe,
        Site(tmp_path, BOOKHALL_STRIPE_API_URL=stripe.url, **migrated) as site,
    ):
        yield site.up()


def save(owner):
    owner.get_by_role("button", name="Save", exact=True).click()
    expect(owner.locator(".messagelist .success")).to_be_visible()


def make_it_their_own(owner, picture):
    owner.goto("/admin/shop/storefront/")
    fill(owner, {"Name": "Quill & Ink", "Accent colour": "#ffd400", "Region": "New York"})
    owner.get_by_label("Harbour").check()
    owner.get_by_label("Country").select_option(label="United States")
    owner.get_by_label("Prices include tax").uncheck()
    save(owner)
    owner.goto("/admin/core/storedsetting/")
    owner.get_by_label("Password").fill(PASSWORD)
    owner.keyboard.press("Enter")
    fill(owner, {"Secret key": KEY, "signing secret": WEBHOOK_SECRET})
    click(owner, "button", "Save the keys")
    expect(owner.get_by_text("Live keys are set")).to_be_visible()

    owner.goto("/admin/")
    click(owner, "link", "Front page")
    click(owner, "button", "Arrange them")
    click(owner, "link", "Headline")
    fill(owner, {"Title": "Poems by the harbour"})
    owner.get_by_label("Picture").set_input_files(
        {"name": "a.png", "mimeType": "image/png", "buffer": picture.read()}
    )
    with owner.expect_popup() as opened:
        click(owner, "button", "Preview")
    expect(opened.value.get_by_role("heading", level=1)).to_have_text("Poems by the harbour")
    save(owner)

    owner.goto("/admin/")
    click(owner, "link", "Staff picks")
    fill(owner, {"The new list’s name": "Winter reading"})
    click(owner, "button", "Start a list")
    fill(owner, {"Find a book to add": "odes"})
    owner.keyboard.press("Enter")
    click(owner, "button", "Add Odes")
    fill(owner, {"Your note": "Read one each night."})
    owner.get_by_label("One of the shop’s lists").check()
    click(owner, "button", "Save")
    expect(owner.get_by_text("The list is saved")).to_be_visible()


def set_rates_and_a_sale(owner):
    owner.goto("/admin/shop/taxrate/add/")
    owner.get_by_label("Country").select_option(label="United States")
    fill(owner, {"Region": "NY", "On printed books": "8.875"})
    save(owner)
    for service, price in (("Media Mail", "4.00"), ("Priority", "9.00")):
        owner.goto("/admin/shop/shippingrate/add/")
        owner.get_by_label("Country").select_option(label="United States")
        fill(owner, {"Service": service, "For the first book": price})
        save(owner)
    owner.goto("/admin/shop/discount/add/")
    fill(owner, {"Name": "Winter sale", "Percentage off": "15"})
    owner.get_by_label("List:").select_option(label="Winter reading")
    save(owner)


def buy(buyer, region, postcode):
    for sku in ("odes", "kim"):
        buyer.goto(f"/books/{sku}/")
        click(buyer, "button", "Add to cart")
    click(buyer, "link", "Go to the cart")
    expect(buyer.locator("main")).to_contain_text("−$3.00")
    click(buyer, "button", "Check out")
    fill(
        buyer, {"Name": "Ada Reader", "Email": "ada@example.org", "Street and number": "1 Main St"}
    )
    fill(buyer, {"Town or city": "Town", "State or province": region, "Postcode": postcode})
    click(buyer, "button", "Review the order")
    click(buyer, "link", "Priority")
    buyer.wait_for_url(re.compile("service=Priority"))
    click(buyer, "button", "Place order and pay")
    expect(buyer.get_by_role("heading")).to_contain_text("usd")
    charged = buyer.get_by_role("heading").inner_text()
    click(buyer, "button", "Pay")
    expect(buyer.locator("main .status")).to_contain_text("Being prepared")
    return charged


def test_an_owner_runs_a_sale_and_each_buyer_pays_the_right_total(site, open_browser, picture):
    owner, buyer = open_browser(), open_browser(viewport=PHONE)
    sign_up(owner, "boss", site.owner_link)
    buyer.goto("/")  # It is cached from here on.
    make_it_their_own(owner, picture(size=(900, 600)))
    set_rates_and_a_sale(owner)

    buyer.reload()
    for text in (
        "Winter sale: 15% off",
        "Quill & Ink",
        "Poems by the harbour",
        "Read one each night.",
    ):
        expect(buyer.locator("body")).to_contain_text(text)
    assert buy(buyer, "Oregon", "973011234") == "3599 usd"
    # 1.51 on the reduced 16.99, 0.89 on 10.00, and 0.80 on the shipping.
    assert buy(open_browser(), "n.y.", "10012") == "3919 usd"

    faults = []
    for theme in THEMES.values():
        owner.goto("/admin/shop/storefront/")
        owner.get_by_label(str(theme.name)).check()
        save(owner)
        buyer.goto("/")
        faults.extend(serious_faults(buyer))
    assert faults == []
