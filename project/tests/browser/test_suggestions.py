"""The header's search box in Chromium."""

import re

from playwright.sync_api import expect

from project.tests.browsing import click, sign_up
from project.tests.sites import ON_THE_DEMO_SITE

pytestmark = ON_THE_DEMO_SITE


def test_the_search_box_suggests_by_keyboard_and_touch(open_browser):
    page = open_browser(has_touch=True)
    sign_up(page, "typist")
    box = page.get_by_role("combobox", name="Search the books")
    options = page.get_by_role("listbox").get_by_role("option")
    chosen = page.get_by_role("option", selected=True)

    # Arrows preview a suggestion, Escape takes it back, and Tab leaves.
    box.press_sequentially("melv")
    expect(options).to_have_text([re.compile("Herman Melville"), re.compile("Moby-Dick")])
    expect(options.last.locator(".cover")).to_be_visible()
    box.press("ArrowDown")
    expect(box).to_have_value("Herman Melville")
    expect(box).to_have_attribute("aria-activedescendant", chosen.get_attribute("id"))
    box.press("Escape")
    expect(box).to_have_value("melv")
    expect(box).to_have_attribute("aria-expanded", "false")
    box.press("ArrowDown")
    expect(options).to_have_count(2)
    box.press("Tab")
    expect(options).to_have_count(0)

    # An answer that is overtaken is given up.
    page.route("**/suggestions/?q=gatsby", lambda route: None)
    with page.expect_request("**/suggestions/?q=gatsby"):
        box.fill("gatsby")
    with page.expect_event("requestfailed", lambda request: request.url.endswith("gatsby")):
        box.fill("melv")
    expect(options).to_have_count(2)

    # While an input method is composing, the keys are its own.
    box.fill("")
    composing = {"text": "진달", "selectionStart": 2, "selectionEnd": 2}
    page.context.new_cdp_session(page).send("Input.imeSetComposition", composing)
    expect(options.first).to_contain_text("진달래꽃")
    box.press("ArrowDown")
    expect(chosen).to_have_count(0)
    options.last.tap()
    expect(page.get_by_role("heading", level=1)).to_have_text("진달래꽃")

    # Enter searches for a suggestion, which then is history until that is cleared.
    box.fill("melv")
    expect(options).to_have_count(2)
    box.press("ArrowDown")
    box.press("Enter")
    page.wait_for_url("**/books/?q=Herman+Melville")
    page.goto("/account/searches/")
    box.click()
    expect(options).to_have_text([re.compile(r"Herman Melville\s+\(from your history\)")])
    box.press("Escape")
    click(page, "button", "Clear history")
    expect(page.get_by_text("No searches to show")).to_be_visible()


def test_on_a_phone_two_rare_tags_combine_with_a_misspelt_search(open_browser):
    page = open_browser(has_touch=True, viewport={"width": 360, "height": 740})
    page.goto("/books/")
    count = page.locator("#book-count")
    for name, link, chosen in (("myt", "myth", 1), ("hor", "Or horror", 2)):
        page.get_by_text("More tags").tap()
        page.get_by_label("Name of a tag").fill(name)
        page.get_by_role("button", name="Find tag").tap()
        expect(page).to_have_url(re.compile(f"tag={name}"))
        page.locator(".refine").get_by_role("link", name=link).first.tap()
        expect(page.locator(".chip.on")).to_have_count(chosen)
    box = page.get_by_role("combobox", name="Search the books")
    box.fill("frankinstine by shelly")
    box.press("Enter")
    expect(page.locator(".correction")).to_contain_text("frankenstein shelley")
    expect(page.locator(".chip.on")).to_have_count(2)
    expect(count).to_have_text("1 book")

    page.get_by_text("Format, price and stock").tap()
    page.get_by_label("Highest price").fill("1")
    page.get_by_role("button", name="Apply").tap()
    expect(count).to_have_text("0 books")
    page.go_back()
    expect(count).to_have_text("1 book")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.wait_for_load_state()
    # The first tap stays here, since a page that has gone does not see its beacon's answer.
    page.evaluate("addEventListener('click', event => event.preventDefault(), {once: true})")
    with page.expect_response("**/suggestions/opened/") as told:
        page.get_by_role("link", name="Frankenstein").tap()
    assert told.value.status == 204
    page.get_by_role("link", name="Frankenstein").tap()
    expect(page.get_by_role("heading", level=1)).to_have_text("Frankenstein")
