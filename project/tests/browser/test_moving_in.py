"""From an empty shop and another shop's export to a first sale, and back from a bad file."""

import pytest
from playwright.sync_api import expect

from project.tests.browsing import click, sign_up
from project.tests.sites import Site
from shop.tests.imports.files import CLASSIC, REED_BED, table

pytestmark = pytest.mark.slow


@pytest.fixture
def site(tmp_path, migrated):
    with Site(tmp_path, **migrated) as site:
        yield site.up()


def test_a_shopify_file_sells_a_used_paperback_and_a_bad_price_file_is_undone(site, open_browser):
    def upload(name, text):
        owner.goto("/admin/shop/book/")
        owner.get_by_role("link", name="Import", exact=True).click()
        file = {"name": name, "mimeType": "text/csv", "buffer": text.encode()}
        owner.get_by_label("File").set_input_files(file)
        click(owner, "button", "Check the file")
        expect(owner.get_by_role("heading", name="Waiting to be confirmed")).to_be_visible()

    def confirm():
        click(owner, "button", "Import these books")
        expect(owner.get_by_role("heading", name="Imported", exact=True)).to_be_visible()

    def on_sale():
        editions = site.get("/api/v1/books/0071").json()["editions"]
        return [(edition["price"], edition["stock"]) for edition in editions]

    sign_up(owner := open_browser(), "boss", site.owner_link)
    upload("products_export.csv", table(CLASSIC, REED_BED))
    expect(owner.get_by_text("a Shopify export")).to_be_visible()
    expect(owner.get_by_label("Download the cover")).not_to_be_checked()
    confirm()

    (buyer := open_browser()).goto("/products/reed-bed")
    expect(buyer.locator(".prose em")).to_have_text("wet")
    buyer.get_by_label("Paperback · Used, good").check()
    click(buyer, "button", "Add to cart")
    buyer.goto("/checkout/")
    buyer.get_by_label("Name").first.fill("Cy")
    buyer.get_by_label("Email").fill("cy@example.org")
    buyer.get_by_label("Email").press("Enter")
    buyer.wait_for_url("**/review/")
    buyer.locator("main form button").last.click()
    buyer.wait_for_url("**/orders/**")
    expect(buyer.get_by_text("Paperback · Used, good")).to_be_visible()
    assert on_sale() == [("26.00", 3), ("12.00", 3), ("5.00", 0)]

    upload("prices.csv", "sku,price\n0071,2.60\nRB-P,1.60\n")
    expect(owner.get_by_role("heading", name="A price changes by a third or more")).to_be_visible()
    expect(owner.get_by_role("row", name="0071 price 26.00 2.60")).to_be_visible()
    owner.set_viewport_size({"width": 360, "height": 700})
    assert owner.locator(".remarks").first.evaluate("box => box.scrollWidth <= box.clientWidth")
    confirm()
    assert on_sale() == [("2.60", 3), ("1.60", 3), ("5.00", 0)]
    owner.get_by_text("Undo this import").click()
    click(owner, "button", "Undo it")
    expect(owner.get_by_text("This import has been undone")).to_be_visible()
    assert on_sale() == [("26.00", 3), ("12.00", 3), ("5.00", 0)]
