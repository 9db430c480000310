"""Reading, in Chromium against `bookhall up`."""

import re

import pytest
from playwright.sync_api import expect

from project.tests import scenarios
from project.tests.browsing import PASSWORD, click, sign_up
from project.tests.sites import ON_THE_DEMO_SITE

pytestmark = ON_THE_DEMO_SITE

PHONE = {"viewport": {"width": 360, "height": 700}}


@pytest.fixture(scope="module", autouse=True)
def ferry(site):
    site.call(scenarios.publish_the_ferry)


def scroll_to(page, paragraph):
    page.locator(f'[data-p="{paragraph}"]').evaluate("p => p.scrollIntoView()")
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")


def read_to(page, paragraph):
    """Gives the status of the save that follows."""

    def is_its_save(response):
        return f"paragraph={paragraph}&" in (response.request.post_data or "")

    with page.expect_response(is_its_save) as saved:
        scroll_to(page, paragraph)
    return saved.value.status


def expect_at(page, title, paragraph):
    expect(page).to_have_title(re.compile(f"^{title}"))
    page.wait_for_load_state()
    assert 40 < page.locator(f'[data-p="{paragraph}"]').bounding_box()["y"] < 70


def test_a_reader_samples_buys_reads_on_and_resumes_in_a_second_browser(site, open_browser):
    phone, laptop = open_browser(**PHONE), open_browser()
    sign_up(phone, "marta")
    click(phone, "link", "Start reading The Ferry")
    expect(phone.get_by_text("Dawn 2.")).to_be_visible()
    phone.goto("/books/ferry/read/2/")
    expect(phone.locator("main")).not_to_contain_text("The ferry went on")
    click(phone, "link", "Previous chapter")
    click(phone, "button", "Buy the e-book for $4.00")
    expect(phone.get_by_text("is in your cart")).to_be_visible()
    phone.goto("/checkout/")
    phone.locator("main").get_by_label("Name").first.fill("Marta")
    click(phone, "button", "Review the order")
    click(phone, "button", "Place order")
    phone.wait_for_url(re.compile("/orders/"))
    site.call(scenarios.take_payment_of, "marta")

    phone.goto("/books/ferry/read/")
    click(phone, "link", "Next Noon")
    phone.wait_for_url("**/2/")
    assert read_to(phone, 31) == 204

    laptop.goto("/accounts/login/")
    laptop.locator("[name=login]").fill("marta")
    laptop.locator("[name=password]").fill(PASSWORD)
    laptop.keyboard.press("Enter")
    laptop.locator("#continue").get_by_role("link", name="The Ferry").click()
    expect_at(laptop, "Noon", 31)

    assert read_to(laptop, 45) == 204
    assert read_to(phone, 32) == 409
    click(phone, "link", "Go there")
    expect(phone.locator('[data-p="45"] #place')).to_be_attached()
    expect_at(phone, "Noon", 45)


def test_a_guest_keeps_their_look_and_place_and_pages_by_keyboard(open_browser):
    page = open_browser(**PHONE)
    page.goto("/books/ferry/read/")
    page.locator("[role=doc-noteref]").click()
    expect(page.get_by_role("dialog", name="Note")).to_contain_text("It had no ticket.")
    page.keyboard.press("Escape")
    expect(page.locator("#progress")).to_contain_text("left in this chapter")

    click(page, "link", "Contents")
    expect(page.locator("#contents").get_by_role("img", name="In the e-book")).to_have_count(2)
    page.keyboard.press("Escape")
    page.keyboard.press("ArrowRight")
    assert 500 < page.evaluate("scrollY") < 700

    scroll_to(page, 20)
    page.get_by_role("button", name="Theme and type size").press("Enter")
    page.get_by_label("Sepia").check()
    page.get_by_role("slider").fill("6")
    expect_at(page, "Dawn", 20)
    page.goto("/")
    page.locator("#continue").get_by_role("link", name="The Ferry").click()
    expect_at(page, "Dawn", 20)
    expect(page.locator("html")).to_have_css("background-color", "rgb(242, 229, 201)")

    page.goto("/books/ferry/read/2/")
    page.keyboard.press("ArrowLeft")
    expect(page.get_by_text("The sample ends here")).to_be_in_viewport()
