"""Highlights and a club's comments, in two browsers."""

import pytest
from playwright.sync_api import expect

from project.tests import scenarios
from project.tests.browser.test_accessibility import serious_faults
from project.tests.browser.test_reading import PHONE, expect_at, read_to
from project.tests.browsing import click, use_session
from project.tests.sites import Site

pytestmark = pytest.mark.slow

PAINTED = "[...CSS.highlights.values()].flatMap(each => [...each].map(String))"


@pytest.fixture
def site(tmp_path, migrated):
    with Site(tmp_path, **migrated) as site:
        yield site.up()


@pytest.fixture
def readers(site, open_browser):
    pages = open_browser(), open_browser(**PHONE, has_touch=True)
    for page, key in zip(pages, site.call(scenarios.club_reading_the_ferry), strict=True):
        use_session(page, site, key)
        page.goto("/books/ferry/read/1/")
    return pages


def comment(page, text):
    page.get_by_label("Your comment").fill(text)
    click(page, "button", "Post")
    expect(page.locator("#comment-list")).to_contain_text(text)


def test_a_comment_at_a_twist_waits_for_its_reader_who_answers_live(readers):
    laptop, phone = readers
    read_to(laptop, 30)
    laptop.locator('[data-p="30"]').select_text()
    laptop.get_by_role("toolbar").get_by_role("button", name="Comment").click()
    comment(laptop, "The goat was the captain!")

    expect(phone.locator("#ahead")).to_have_text("Comments ahead: 1")
    assert "captain" not in phone.content() + phone.request.get("/books/ferry/comments/").text()
    phone.evaluate("scrollTo(0, 1e6)")
    phone.wait_for_timeout(500)
    phone.evaluate("scrollTo(0, 0)")
    read_to(phone, 2)
    assert "captain" not in phone.request.get("/books/ferry/comments/").text()
    height = phone.evaluate("document.documentElement.scrollHeight")
    read_to(phone, 30)
    phone.get_by_role("button", name="Comments here: 1").tap()
    assert phone.evaluate("document.documentElement.scrollHeight") == height
    expect(phone.locator("#comment-list")).to_contain_text("The goat was the captain!")
    comment(phone, "I never guessed.")
    expect(laptop.locator("#comment-list")).to_contain_text("I never guessed.")
    expect(laptop.locator("#comment-list")).to_contain_text("Ferry folk")
    assert list(serious_faults(phone)) == []


def test_a_highlight_is_made_by_keyboard_noted_and_shared(readers):
    laptop, _phone = readers
    read_to(laptop, 5)
    laptop.get_by_role("button", name="Highlight or comment").press("Enter")
    laptop.keyboard.press("Shift+ArrowDown")
    laptop.keyboard.press("Enter")
    laptop.wait_for_function(f"() => {PAINTED}.length")
    laptop.reload()
    laptop.wait_for_function(f"() => {PAINTED}.length")
    assert laptop.evaluate(PAINTED) == ["Dawn 5. The ferry went on."]

    laptop.locator('[data-p="5"]').click(position={"x": 60, "y": 15})
    laptop.get_by_label("Your note").fill("Who steers?")
    laptop.keyboard.press("Escape")
    expect(laptop.get_by_label("Your note")).to_be_hidden()
    assert "Who steers?" in laptop.request.get("/books/ferry/highlights.md").text()
    laptop.locator('[data-p="5"]').click(position={"x": 60, "y": 15})
    click(laptop, "button", "Share the passage")
    expect(laptop.locator(".quotation.large")).to_have_text("Dawn 5. The ferry went on.")


def test_the_place_outlasts_a_glance_and_the_end_of_a_session(site, readers):
    page = readers[1]
    read_to(page, 20)
    page.get_by_role("link", name="Contents").first.press("Enter")
    page.locator("#contents").get_by_role("link", name="Noon").click()
    click(page, "link", "Go there")
    expect_at(page, "Dawn", 20)

    session = next(each for each in page.context.cookies() if each["name"] == "sessionid")
    page.context.clear_cookies(name="sessionid")
    assert read_to(page, 40) == 401
    expect(page.get_by_text("Your place is kept on this device").first).to_be_visible()
    page.goto("/books/")
    use_session(page, site, session["value"])
    with page.expect_response(lambda response: response.url.endswith("/place/")) as saved:
        page.goto("/books/ferry/read/")
    assert saved.value.status == 204
    expect_at(page, "Dawn", 40)


def test_vertical_text_makes_room_for_all_of_its_lines(site, readers):
    site.call(scenarios.turn_the_ferry_vertical)
    page = readers[1]
    page.reload()
    expect(page.locator(".vertical")).to_have_css("writing-mode", "vertical-rl")
    expect(page.locator("#progress")).to_contain_text("left in this chapter")
    last = page.locator('[data-p="60"]').bounding_box()
    assert 700 < last["y"] < page.locator("#end").bounding_box()["y"]
