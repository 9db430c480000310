"""Live conversations in Chromium, against `bookhall up`."""

import re
import secrets

import pytest
from playwright.sync_api import expect

from project.tests.browsing import PASSWORD, click, confirm, sign_up
from project.tests.sites import ON_THE_DEMO_SITE, eventually

pytestmark = ON_THE_DEMO_SITE

HIDE = """hidden => {
    Object.defineProperty(document, "hidden", {value: hidden, configurable: true});
    document.dispatchEvent(new Event("visibilitychange"));
}"""
# Counts a tab's open streams.
WATCH_STREAMS = """{
    const made = [];
    window.EventSource = class extends EventSource {
        constructor(url) { super(url); made.push(this); }
    };
    window.streams = () => made.filter((source) => source.readyState !== 2).length;
}"""


@pytest.fixture(scope="module")
def sessions(site):
    """Two members, signed up once: the site limits sign-ups from one address."""
    return {}


@pytest.fixture
def chat(site, open_browser, sessions):
    """Two browsers, each at the end of the conversation between their members."""
    pages = []
    for name in ("chat-ann", "chat-bob"):
        page = open_browser(storage_state=sessions.get(name))
        page.context.add_init_script(WATCH_STREAMS)
        if name not in sessions:
            sign_up(page, name)
            confirm(page, site, name)
            sessions[name] = page.context.storage_state()
            page.goto("/messages/")  # The demo welcomes a newcomer.
            click(page, "link", "Notices")
            page.goto("/messages/to/demo-jo/")
            expect(page.locator("[data-badge=all]")).to_be_hidden()
        pages.append(page)
    ann, bob = pages
    ann.goto("/messages/to/chat-bob/")
    bob.goto("/messages/to/chat-ann/")
    say(ann, greeting := secrets.token_hex())
    for page in pages:
        expect_to_end_with(page, greeting)
    expect(ann.locator(".message").last).to_contain_text("Seen")
    for page in pages:
        page.greeting = greeting
    return ann, bob


def say(page, text):
    page.get_by_label("Your message").fill(text)
    page.get_by_label("Your message").press("Enter")


def expect_to_end_with(page, greeting, *texts):
    """These stored messages and no others follow the greeting, and nothing is on its way."""
    since = f"#thread li:has-text('{greeting}')"
    expect(page.locator(f"{since} > p, {since} ~ li > p")).to_have_text([greeting, *texts])
    expect(page.locator(".unsent")).to_have_count(0)


def expect_everywhere(pages, *texts):
    for page in pages:
        expect_to_end_with(page, pages[0].greeting, *texts)


def new_tab(page, address):
    tab = page.context.new_page()
    tab.goto(address)
    return tab


def hold_the_first_send(page):
    held = []
    page.route("**/send/", lambda route: route.continue_() if held else held.append(route))
    return held


def lose_the_session_while_sending(page, text):
    """Not before it, or another of the page's requests might find that out first."""

    def lose(route):
        page.context.clear_cookies(name="sessionid")
        route.abort()

    page.route("**/send/", lose, times=1)
    say(page, text)


@pytest.mark.main_flow
def test_two_browsers_chat_live(chat):
    ann, bob = chat
    box = ann.get_by_label("Your message")
    box.fill("안녕하")
    box.dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    box.dispatch_event("keydown", {"key": "Enter", "keyCode": 229})
    say(ann, "안녕하세요")
    expect_everywhere(chat, "안녕하세요")
    say(bob, "<b>𠮷📚</b>")
    expect_everywhere(chat, "안녕하세요", "<b>𠮷📚</b>")
    bob.get_by_label("Options for this message").last.click()
    click(bob, "button", "Delete for everyone")
    expect_everywhere(chat, "안녕하세요", "Message deleted")


def test_tabs_share_one_stream_and_only_a_visible_one_reads(chat):
    ann, bob = chat
    listing = new_tab(bob, "/messages/")
    bob.evaluate(HIDE, True)
    say(ann, "unseen")
    expect_everywhere(chat, "unseen")
    expect(listing.locator(".row.unread")).to_contain_text("unseen")
    for tab in (bob, listing):
        expect(tab.locator("[data-badge=all]")).to_have_text("1 unread")
    eventually(lambda: bob.evaluate("streams()") + listing.evaluate("streams()") == 1, 15)
    bob.evaluate(HIDE, False)
    expect(listing.locator("[data-badge=all]")).to_be_hidden()

    # A leader that stops without a word is replaced, and gives way when it wakes.
    leader, other = (bob, listing) if bob.evaluate("streams()") else (listing, bob)
    debugger = bob.context.new_cdp_session(leader)
    debugger.send("Debugger.enable")
    debugger.send("Debugger.pause")
    other.wait_for_function("() => streams() === 1")
    debugger.send("Debugger.disable")
    leader.wait_for_function("() => streams() === 0")

    other.close()
    say(ann, "still here")
    expect(leader.locator("main")).to_contain_text("still here")


def test_one_then_two_stay_in_order_when_the_first_is_delayed(chat):
    ann, _bob = chat
    held = hold_the_first_send(ann)
    say(ann, "one")
    say(ann, "two")
    expect(ann.locator(".unsent p")).to_have_text(["one", "two"])
    ann.wait_for_timeout(300)  # Room for "two" to overtake, if it could.
    held[0].continue_()
    expect_everywhere(chat, "one", "two")
    for page in chat:
        page.reload()
    expect_everywhere(chat, "one", "two")


def test_what_is_unsent_survives_a_reload_and_a_second_tab(chat):
    ann, bob = chat
    ann.context.route("**/send/", lambda route: route.fulfill(status=502))
    say(ann, "one")
    say(ann, "two")
    ann.reload()
    tab = new_tab(ann, ann.url)
    for page in (ann, tab):
        expect(page.locator(".unsent p")).to_have_text(["one", "two"])
    ann.context.unroute("**/send/")
    expect_everywhere([ann, bob, tab], "one", "two")


def test_a_send_whose_answer_is_lost_is_retried_and_stored_once(chat):
    ann, _bob = chat

    def lose_the_answer(route):
        assert route.fetch().ok
        route.abort()

    ann.route("**/send/", lose_the_answer, times=1)
    with ann.expect_response("**/send/") as retry:
        say(ann, "once")
    assert "text=once" in retry.value.request.post_data
    say(ann, "next")
    expect_everywhere(chat, "once", "next")


def test_offline_is_shown_and_recovered_from(chat):
    ann, bob = chat
    ann.context.set_offline(True)
    expect(ann.get_by_text("You are offline")).to_be_visible()
    say(ann, "from the tunnel")
    say(bob, "meanwhile")
    expect_everywhere([bob], "meanwhile")
    ann.context.set_offline(False)
    expect_everywhere(chat, "meanwhile", "from the tunnel")
    expect(ann.get_by_text("You are offline")).to_be_hidden()


def test_a_lost_session_keeps_what_is_unsent_for_the_same_member(chat):
    ann, _bob = chat

    def sign_in(username):
        ann.locator("[name=login]").fill(username)
        ann.get_by_label("Password").fill(PASSWORD)
        ann.get_by_label("Password").press("Enter")
        expect(ann.get_by_text(f"signed in as {username}")).to_be_attached()

    address = ann.url
    lose_the_session_while_sending(ann, "written in vain?")
    ann.wait_for_url("**/accounts/login/**")
    sign_in("chat-bob")
    assert "in vain" not in ann.content()
    ann.get_by_label("Your account", exact=True).click()
    click(ann, "button", "Sign out")
    expect(ann.locator("body[data-member]")).to_have_count(0)
    ann.goto(address)
    sign_in("chat-ann")
    expect_everywhere(chat, "written in vain?")


def test_a_lost_session_empties_the_page_and_stops_its_scripts(chat):
    ann, _bob = chat
    ann.route(ann.url, lambda route: route.fulfill(status=204))  # The reload leaves the page be.
    lose_the_session_while_sending(ann, "too late")
    expect(ann.locator("main > *")).to_have_count(0)
    asked = []
    ann.on("request", lambda request: request.is_navigation_request() or asked.append(request.url))
    ann.evaluate(HIDE, False)
    ann.evaluate("dispatchEvent(new Event('online'))")
    ann.wait_for_timeout(500)  # Room for a handler to ask or to throw, if it could.
    assert asked == []


def test_a_clubs_posts_arrive_live_until_one_is_removed(chat):
    ann, bob = chat
    ann.goto("/clubs/new/")
    ann.get_by_role("textbox", name="Name").fill("Live readers")
    ann.get_by_role("textbox", name="Name").press("Enter")
    ann.wait_for_url(re.compile(r"/clubs/\d+/"))
    bob.goto(club := ann.url)
    click(bob, "button", "Join")
    click(ann, "link", "Go to the discussion")
    for page in chat:
        page.wait_for_function("() => streams() === 1")
    say(ann, ann.greeting)
    expect_everywhere(chat)
    say(bob, "a post")
    expect_everywhere(chat, "a post")
    ann.get_by_label("Options for this message").last.click()
    click(ann, "button", "Delete for everyone")
    expect_everywhere(chat, "Message deleted")
    ann.goto(f"{club}people/members/")
    ann.get_by_text("Remove", exact=True).click()
    click(ann, "button", "Yes, remove")
    bob.wait_for_url("**/messages/")
    click(bob, "link", "Notices")
    expect(bob.get_by_text("A moderator removed you")).to_be_visible()


def test_a_refusal_keeps_the_text_and_signing_out_leaves_nothing(open_browser):
    page = open_browser()
    sign_up(page, "chat-cleo")
    page.goto("/messages/to/demo-jo/")
    say(page, "x" * 10_001)
    expect(page.locator(".refused")).to_contain_text("at most 10000 characters")
    click(page, "button", "Edit")
    expect(page.get_by_label("Your message")).to_have_value("x" * 10_001)
    click(page, "button", "Send")
    page.get_by_label("Your message").fill("a draft")
    kept = "Object.keys({...localStorage, ...sessionStorage}).filter(k => /^chat:/.test(k)).length"
    assert page.evaluate(kept) == 2

    tab = new_tab(page, "/messages/")
    expect(tab.locator(".refusal blockquote")).to_have_text("x" * 10_001)
    tab.on("dialog", lambda dialog: dialog.accept())
    tab.get_by_label("Your account", exact=True).click()
    click(tab, "button", "Sign out")
    page.wait_for_url("**/accounts/login/**")
    assert page.evaluate(kept) == 0
