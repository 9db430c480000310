"""A newcomer brings a library, follows a suggested reader, and finds their review in the feed."""

import pytest
from playwright.sync_api import expect

from project.tests.browsing import click, confirm, sign_up
from project.tests.sites import Site
from social.tests.imports.helpers import goodreads, storygraph

pytestmark = pytest.mark.slow

FILES = {
    "books.csv": "sku,title,authors,price\ntide,Tide,A. Writer,5\nmoor,Moor,A. Writer,6\n",
    "follows.csv": "follower,followed\ncleo,bob\ndan,bob\n",
}
REVIEW = "Salt on every page."


@pytest.fixture
def site(tmp_path, migrated):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    with Site(tmp_path, **migrated) as site:
        assert site.up().run("import_books", "books.csv").returncode == 0
        yield site


def bring(page, text):
    page.goto("/shelves/")
    click(page, "link", "Import your library")
    file = {"name": "export.csv", "mimeType": "text/csv", "buffer": text.encode()}
    page.get_by_label("Your export").set_input_files(file)
    page.get_by_label("Who sees these books").select_option("everyone")
    click(page, "button", "Import")
    expect(page.get_by_role("heading", name="Your library is imported")).to_be_visible(
        timeout=60_000
    )


def test_from_a_library_to_a_suggested_readers_review(site, open_browser):
    bob, ann = open_browser(), open_browser()
    sign_up(bob, "bob")
    confirm(bob, site, "bob")
    bring(bob, storygraph({"Title": "Tide", "Star Rating": 4.25, "Review": f"<div>{REVIEW}</div>"}))
    assert site.run("import_follows", "follows.csv").returncode == 0

    sign_up(ann, "ann")
    # Larger than a member may send to any other page.
    absent = ({"Title": f"Absent {n}", "Private Notes": "x" * 100_000} for n in range(25))
    bring(ann, goodreads("Tide", "Moor: Annotated", *absent))
    expect(ann.get_by_role("link", name="25 books are not in the shop")).to_be_visible()
    click(ann, "link", "1 book needs your choice")
    click(ann, "button", "This one")
    expect(ann.get_by_text("“Moor” is on your shelves.")).to_be_visible()
    ann.goto("/shelves/")
    for title in ("Tide", "Moor"):
        expect(ann.get_by_role("link", name=title).first).to_be_visible()

    ann.goto("/feed/")
    expect(ann.get_by_text("Nothing here yet")).to_be_visible()
    click(ann, "link", "Find people to follow")
    ann.locator("#suggestions").get_by_role("button", name="Follow bob").click()
    expect(ann.locator("#following")).to_contain_text("bob")
    ann.goto("/feed/")
    story = ann.get_by_role("article").filter(has_text="bob")
    expect(story).to_contain_text(REVIEW)
    expect(story).to_contain_text("15 Jan 2020")
