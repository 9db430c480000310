"""First messages, local time and the admin's sign-out in Chromium, against `bookhall up`."""

import re

import pytest
from playwright.sync_api import expect

from project.tests import scenarios
from project.tests.browsing import click, use_session
from project.tests.sites import ON_THE_DEMO_SITE

pytestmark = ON_THE_DEMO_SITE

UNSENT = "Object.keys(localStorage).filter((name) => name.includes(':outbox:')).length"


@pytest.fixture(scope="module")
def filled(site):
    return site.call(scenarios.add_old_messages_and_an_order)


@pytest.fixture
def page(open_browser, site, filled):
    page = open_browser(timezone_id="Asia/Seoul")
    use_session(page, site, filled[0])
    return page


def test_times_and_days_are_the_readers(page):
    page.goto("/messages/to/msg-vic/")
    expect(page.locator("#thread .meta time")).to_have_text(["23:30", "01:30"])
    expect(page.locator(".day")).to_have_text(["Friday, 1 March 2024", "Saturday, 2 March 2024"])
    page.get_by_label("Your message").fill("Now")
    click(page, "button", "Send")
    expect(page.locator("#thread .meta time").nth(2)).to_have_text(re.compile(r"^\d\d:\d\d$"))
    expect(page.locator(".day")).to_have_count(3)


@pytest.mark.parametrize("to", ["group", "shop"])
def test_a_first_message_waits_while_offline(page, filled, to):
    page.goto("/messages/new/" if to == "group" else f"/messages/order/{filled[1]}/")
    page.locator("textarea").fill("From the tunnel")
    if to == "group":
        page.get_by_label("By username").fill("nobody")
        click(page, "button", "Send")
        expect(page.get_by_role("alert")).to_contain_text("no member called nobody")
        page.get_by_label("By username").fill("msg-vic msg-wes")
    page.context.set_offline(True)
    click(page, "button", "Send")
    expect(page.get_by_text("Waiting to be sent")).to_be_visible()
    page.context.set_offline(False)
    expect(page.locator("#thread li > p")).to_have_text(["From the tunnel"])


def test_a_first_message_outlives_its_page(page):
    page.context.route("**/send/", lambda route: route.abort())
    page.goto("/messages/new/")
    page.get_by_label("By username").fill("msg-wes")
    page.locator("textarea").fill("Left behind")
    click(page, "button", "Send")
    page.goto("/messages/")
    expect(page.locator("#refused")).to_contain_text("Left behind")
    page.context.unroute("**/send/")
    expect(page.locator("#conversations")).to_contain_text("Left behind")
    expect(page.locator("#refused > *")).to_have_count(0)


def test_signing_out_of_the_admin_warns_and_erases_what_is_unsent(page):
    page.context.route("**/send/", lambda route: route.abort())
    page.goto("/messages/to/msg-vic/")
    page.get_by_label("Your message").fill("Private")
    click(page, "button", "Send")
    page.goto("/admin/")
    assert page.evaluate(UNSENT) == 1
    warnings = []
    page.on("dialog", lambda dialog: (warnings.append(dialog.message), dialog.accept()))
    with page.expect_navigation():
        page.locator("#logout-form button").click()
    assert (len(warnings), page.evaluate(UNSENT)) == (1, 0)
