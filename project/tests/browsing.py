"""Steps that the browser tests share."""

from playwright.sync_api import expect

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
