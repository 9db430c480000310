"""First messages, local time and the admin's sign-out in Chromium, against `bookhall up`."""

import re

import pytest
from playwright.sync_api import expect

from project.tests.browsing import click

FILL = """
from datetime import datetime, UTC
from django.test import Client
from accounts.models import Member
from messenger.sending import send
from shop.cart.cart import Cart
from shop.checkout import placing
from shop.checkout.choices import Choices
from shop.models import Book
from shop.orders.models import Delivery, Payment

una = Member.objects.create(username="msg-una", is_staff=True)
vic, _wes = (Member.objects.create(username=name) for name in ("msg-vic", "msg-wes"))
for hour in (14, 16):
    message = send(sender=vic, recipient=una, text="Hello", key=str(hour))
    message.sent_at = datetime(2024, 3, 1, hour, 30, tzinfo=UTC)
    message.save()
cart = Cart.of_member(una)
cart.add(Book.objects.listed().filter(stock__gt=3).first(), 1)
choices = Choices(Delivery("pickup"), Payment("in-person"), name="Una", email="una@example.org")
order = placing.place(cart, choices, key="msg-una", member=una)
client = Client()
client.force_login(una)
print(client.session.session_key, order.number)
"""
UNSENT = "Object.keys(localStorage).filter((name) => name.includes(':outbox:')).length"


@pytest.fixture(scope="module")
def filled(site):
    done = site.run("shell", "-v0", "-c", FILL)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()[-2:]


@pytest.fixture
def page(open_browser, site, filled):
    page = open_browser(timezone_id="Asia/Seoul")
    page.context.add_cookies([{"name": "sessionid", "value": filled[0], "url": site.url}])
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
