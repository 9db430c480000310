"""Steps that the browser tests share."""

import re

from playwright.sync_api import expect

from project.tests.sites import eventually

PASSWORD = "a-long-enough-phrase"
expect.set_options(timeout=15_000)


def click(page, role, name):
    page.get_by_role(role, name=name).first.click()


def sign_up(page, username, address="/accounts/signup/"):
    page.goto(address)
    page.get_by_label("Username").fill(username)
    page.get_by_label("Email").fill(f"{username}@example.org")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_label("Password").press("Enter")
    expect(page.get_by_text(f"signed in as {username}")).to_be_visible()


def use_session(page, site, key):
    page.context.add_cookies([{"name": "sessionid", "value": key, "url": site.url}])


def confirm(page, site, username):
    """By the link that a site without a mail server prints."""
    mail = rf"(?s)To: {username}@example.org.*?(/accounts/confirm-email/\S+)"
    page.goto(eventually(lambda: re.search(mail, site.said))[1])
    page.locator("main").get_by_role("button", name="Confirm").click()
    expect(page.get_by_text("is confirmed")).to_be_visible()
