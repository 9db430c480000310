"""The owner's forms in a real browser, which drops chosen files and restores typed text."""

import pytest
from playwright.sync_api import expect

from project.tests.browsing import click, sign_up
from project.tests.sites import Site
from shop.tests.epub.helpers import png

pytestmark = pytest.mark.slow


@pytest.fixture
def site(tmp_path, migrated):
    with Site(tmp_path, **migrated) as site:
        yield site.up()


def test_a_cover_outlasts_a_mistake_and_back_adds_no_second_chapter(site, open_browser):
    sign_up(owner := open_browser(), "boss", site.owner_link)
    owner.goto("/admin/shop/book/add/")
    owner.get_by_label("Title").fill("Tide")
    owner.get_by_label("SKU").fill("tide")
    owner.get_by_label("ISBN").fill("123")
    cover = {"name": "sea.png", "mimeType": "image/png", "buffer": png()}
    owner.get_by_label("Cover").set_input_files(cover)
    click(owner, "button", "Save and continue editing")
    expect(owner.get_by_label("Use sea.png")).to_be_checked()
    owner.get_by_label("ISBN").fill("")
    click(owner, "button", "Save and continue editing")
    expect(owner.get_by_role("img", name="Cover")).to_be_visible()

    click(owner, "link", "Write the first")
    click(owner, "link", "Write a chapter")
    text = owner.get_by_label("Text", exact=True)
    owner.get_by_label("Title").fill("One")
    text.fill("It was late.")
    click(owner, "button", "Save and close")
    expect(owner.get_by_text("is saved as a draft")).to_be_visible()
    owner.go_back()
    expect(text).to_have_value("It was late.")
    text.fill("It was early.")
    click(owner, "button", "Save and close")
    expect(owner.locator(".chapters li")).to_have_count(1)
    click(owner, "link", "1. One")
    expect(text).to_have_value("It was early.")
