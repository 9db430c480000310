"""Scripted readers use the real site in Chromium, and the dashboard tells exactly what they did."""

from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from project.tests import scenarios
from project.tests.browsing import PASSWORD, click, sign_up
from project.tests.sites import Site, eventually

pytestmark = pytest.mark.slow

BOOKS = "sku,title,authors,price,stock\ntide,Tide,A. Ash,5,9\nmoor,Moor,B. Birch,6,9\n"
FIREFOX = "Mozilla/5.0 (X11; Linux x86_64; rv:{0}.0) Gecko/20100101 Firefox/{0}.0"
ROBOT = "Mozilla/5.0 (compatible; Googlebot/2.1)"


@pytest.fixture
def site(tmp_path, migrated):
    (tmp_path / "books.csv").write_text(BOOKS)
    with Site(tmp_path, **migrated) as site:
        assert site.up().run("import_books", "books.csv").returncode == 0
        yield site


def follow(page, name, address):
    click(page, "link", name)
    page.wait_for_url(address)


def compare_and_buy(page):
    page.goto("/", referer="https://letter.example/december")
    follow(page, "Books", "/books/")
    follow(page, "Tide", "/books/tide/")
    page.go_back()
    follow(page, "Moor", "/books/moor/")
    click(page, "button", "Add to cart")
    follow(page, "Go to the cart", "/cart/")
    click(page, "button", "Check out")
    page.wait_for_url("/checkout/")
    page.locator("main").get_by_label("Name").fill("A. Buyer")
    page.locator("main").get_by_label("Email").fill("buyer@example.org")
    click(page, "button", "Review the order")
    click(page, "button", "Place order")
    expect(page.get_by_text("We have your order")).to_be_visible()


def fill_a_cart_and_sign_up(page):
    page.goto("/books/tide/")
    click(page, "button", "Add to cart")
    expect(page.get_by_text("is in your cart")).to_be_visible()
    follow(page, "Sign up", "/accounts/signup/")
    for label, text in {"Username": "ann", "Email": "a@example.org", "Password": PASSWORD}.items():
        page.get_by_label(label).fill(text)
    page.keyboard.press("Enter")
    page.wait_for_url("/")
    follow(page, "Cart", "/cart/")


def look_and_turn_back(page):
    page.goto("/")
    follow(page, "Books", "/books/")
    follow(page, "Moor", "/books/moor/")
    page.go_back()
    page.go_back()
    follow(page, "People", "/people/")


def rows(page, title):
    table = page.get_by_role("region", name=title).locator("tbody tr")
    return [[cell.strip() for cell in row.locator("td").all_inner_texts()] for row in table.all()]


def updated_visits(owner):
    owner.goto("/analytics/")
    click(owner, "button", "Update now")
    owner.wait_for_timeout(1000)
    owner.goto("/analytics/visits/")
    return rows(owner, "Newest first")


def test_the_dashboard_shows_exactly_the_visits_backs_and_funnel(site, open_browser):
    buyer, joiner, passer = (open_browser(user_agent=FIREFOX.format(140 + n)) for n in range(3))
    compare_and_buy(buyer)
    fill_a_cart_and_sign_up(joiner)
    look_and_turn_back(passer)
    site.get("/books/tide/", headers={"User-Agent": ROBOT})
    site.get("/books/tide/", headers={"User-Agent": FIREFOX.format(9), "Sec-Purpose": "prefetch"})
    owner = open_browser(user_agent=ROBOT)  # So that the owner's own pages are no visit.
    sign_up(owner, "boss", site.owner_link)

    eventually(lambda: [row[3] for row in updated_visits(owner)][:1] == ["/people/"])
    assert [(*row[2:4], row[5]) for row in rows(owner, "Newest first")] == [
        ("/", "/people/", "2"),
        ("/books/tide/", "/cart/", "0"),
        ("/", urlsplit(buyer.url).path, "1"),
    ]
    assert rows(owner, "Newest first")[2][1] == "letter.example"

    owner.get_by_role("region", name="Newest first").get_by_role("link").first.click()
    assert [row[1:] for row in rows(owner, "Step by step")] == [
        ["/", "Entry"],
        ["/books/", "Link"],
        ["/books/moor/", "Link"],
        ["/books/", "Back (inferred)"],
        ["/", "Back (inferred)"],
        ["/people/", "Link"],
    ]

    owner.goto("/analytics/funnel/")
    assert [row[:2] for row in rows(owner, "From book to cart to order")] == [
        ["Visited", "3"],
        ["Opened a book", "3"],
        ["Added to the cart", "2"],
        ["Ordered", "1"],
    ]
    ranking = site.get("/api/v1/ranking").json()["items"]
    assert {item["sku"]: item["views"] for item in ranking} == {"tide": 2, "moor": 2}
    assert "Traceback" not in site.said


@pytest.mark.parametrize("has_bfcache", [True])
def test_from_a_campaign_through_the_paywall_to_a_partial_refund(site, open_browser):
    site.call(scenarios.publish_the_ferry)
    reader = open_browser(user_agent=FIREFOX.format(140))
    reader.goto("/books/?utm_source=letter&utm_medium=email&utm_campaign=winter")
    reader.evaluate("addEventListener('pageshow', event => window.wasKept = event.persisted)")
    follow(reader, "Tide", "/books/tide/")
    reader.evaluate("history.back()")  # Playwright would wait for a load.
    reader.wait_for_url("/books/?*", wait_until="commit")
    assert reader.evaluate("window.wasKept")
    reader.evaluate("document.querySelector('a[href=\"/books/ferry/\"]').click()")
    reader.locator('main a[href^="/books/ferry/read/"]').first.click()
    expect(reader.get_by_text("Dawn 2.")).to_be_visible()
    reader.goto("/books/ferry/read/2/", referer=reader.url)
    reader.goto("/accounts/signup/?next=/books/ferry/read/2/", referer=reader.url)
    for label, text in {"Username": "ann", "Email": "a@example.org", "Password": PASSWORD}.items():
        reader.get_by_label(label).fill(text)
    reader.keyboard.press("Enter")
    click(reader, "button", "Buy the e-book for $4.00")
    follow(reader, "Go to the cart", "/cart/")
    click(reader, "button", "Check out")
    reader.locator("main").get_by_label("Name").first.fill("Ann")
    click(reader, "button", "Review the order")
    click(reader, "button", "Place order")
    reader.wait_for_url("/orders/*/**")
    site.call(scenarios.take_payment_of, "ann")
    site.call(scenarios.refund_part_of, "ann", "1.50")
    owner = open_browser(user_agent=ROBOT)
    sign_up(owner, "boss", site.owner_link)

    eventually(lambda: [row[-1] for row in updated_visits(owner)] == ["Order"])
    owner.get_by_role("region", name="Newest first").get_by_role("link").first.click()
    steps = [row[1:] for row in rows(owner, "Step by step")]
    assert steps[:3] == [
        ["/books/", "Entry"],
        ["/books/tide/", "Link"],
        ["/books/", "Back (inferred)"],
    ]
    assert ["", "Was offered the paid chapter"] in steps
    assert [step[0] for step in steps[-3:]] == ["/checkout/review/", "", urlsplit(reader.url).path]

    owner.goto("/analytics/sources/")
    for title, name in {"Channels": "Email", "Sources": "letter", "Campaigns": "winter"}.items():
        assert rows(owner, title) == [[name, "1", "0", "new", "0%", "100%", "1", "$2.50"]]
    click(owner, "link", "winter")
    owner.get_by_role("link", name="Sales", exact=True).click()
    expect(owner.get_by_role("link", name="Campaign: winter")).to_be_visible()
    sold = [[row[0], row[-1]] for row in rows(owner, "By title")]
    assert sold == [["The Ferry", "$4.00"], ["(given back)", "-$1.50"]]
    click(owner, "link", "Funnel")
    assert [row[1] for row in rows(owner, "From book to cart to order")] == list("1111")
    assert {row[0]: row[3] for row in rows(owner, "Book by book")} == {
        "The Ferry": "1",
        "Tide": "0",
    }
    click(owner, "link", "Chapters")
    assert [row[2] for row in rows(owner, "The Ferry")] == list("100")
    click(owner, "link", "Overview")
    expect(owner.locator(".figures")).to_contain_text("$2.50")
    expect(owner.get_by_text("1 reader in the last five minutes")).to_be_visible()
    assert "Traceback" not in site.said
