import random
from collections import defaultdict
from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from social.feed import queries
from social.feed.queries import Cursor, feed_of
from social.graph.services import block_member, follow_member, strengthen_follow, unfollow_member
from social.reviews.services import delete_review, write_review
from social.shelves.models import Entry
from social.shelves.services import change_entry, mark_book, remove_entry

NOON = datetime(2024, 5, 1, 12, tzinfo=UTC)


@pytest.mark.main_flow
def test_paging_tells_each_members_day_once_and_in_order(ann, make_member, make_book):
    chance, days = random.Random(0), defaultdict(list)
    books = [make_book(str(number)) for number in range(10)]
    for number in range(8):
        member = make_member(f"reader{number}")
        if number:
            follow_member(ann, member)
        for book in books:
            at = NOON - timedelta(hours=6 * chance.randrange(16))  # Many ties, and midnights.
            audience = chance.choice(["everyone", "followers", "only-me"])
            change_entry(member, book, status="read", audience=audience, at=at)
            if number and audience != "only-me":
                days[member.pk, at.date()].append(at)
    expected = sorted(((max(ats), pk, len(ats)) for (pk, _day), ats in days.items()), reverse=True)
    for size in (1, 3, 15):
        told, page = [], feed_of(ann, size=size)
        while True:
            told += [(*story.cursor, story.count) for story in page.stories]
            if not page.next:
                break
            page = feed_of(ann, Cursor.parse(str(page.next)), size)
        assert told == expected


def test_a_burst_is_one_story_that_leads_with_its_review(ann, bob, make_book, browser_of):
    follow_member(ann, bob)
    write_review(bob, make_book("first"), "Worth it", at=NOON)
    for number in range(1, 10):
        at = NOON + timedelta(minutes=number)
        change_entry(bob, make_book(str(number)), status="read", at=at)
    with CaptureQueriesContext(connection) as captured:
        (story,) = feed_of(ann).stories
    assert len(captured) <= 5
    assert [item.entry.book.sku for item in story.items] == ["first", "9", "8", "7"]
    assert "and 6 more books" in browser_of(ann).get("/feed/").text


def test_an_import_of_old_books_stays_behind_the_news(ann, bob, review, make_member, make_book):
    importer = make_member("importer")
    for followed in (bob, importer):
        follow_member(ann, followed)
    for age in range(20):
        at = NOON - timedelta(days=age)
        change_entry(importer, make_book(str(age)), status="read", at=at)
    assert feed_of(ann).stories[0].member == bob


@pytest.mark.parametrize("change", ["unfollow", "block", "hide", "remove"])
def test_the_feed_obeys_at_once(ann, bob, book, review, change):
    follow_member(ann, bob)
    assert feed_of(ann).stories
    {
        "unfollow": lambda: unfollow_member(ann, bob),
        "block": lambda: block_member(bob, ann),
        "hide": lambda: mark_book(bob, book, audience="only-me"),
        "remove": lambda: remove_entry(bob, book),
    }[change]()
    assert not feed_of(ann).stories


def test_an_undone_click_is_hidden_from_the_followers_who_saw_it(ann, bob, book, browser_of):
    follow_member(ann, bob)
    mark_book(bob, book, shelves=["Sea"], audience="followers")
    pages, get = ("/feed/", "/people/bob/shelves/"), browser_of(ann).get
    assert all("Middlemarch" in get(page).text for page in pages)
    mark_book(bob, book, shelves=[])
    assert not any("Middlemarch" in get(page).text for page in pages)


def test_a_removed_review_is_not_news(ann, bob, book, review):
    follow_member(ann, bob)
    Entry.objects.update(changed_at=NOON)
    delete_review(bob, book)
    assert feed_of(ann).stories[0].cursor.at == NOON


def test_past_the_limit_the_closest_follows_are_read(
    ann, bob, book, review, make_member, monkeypatch
):
    monkeypatch.setattr(queries, "MAX_FOLLOWED", 1)
    cat = make_member("cat")
    mark_book(cat, book, status="read")
    for followed in (bob, cat):
        follow_member(ann, followed)
    strengthen_follow(ann, bob)
    assert [story.member for story in feed_of(ann).stories] == [bob]


def test_a_made_up_cursor_is_refused_or_harmless(ann, bob, review, api, browser_of):
    follow_member(ann, bob)
    for cursor, status in [
        ("x", 422),
        ("9" * 18 + "-1", 422),
        ("0-0", 200),
        ("2" * 18 + "-1", 200),
    ]:
        assert api(ann)("GET", f"/feed?before={cursor}").status_code == status
    assert "not a position" in browser_of(ann).get("/feed/?before=x", follow=True).text


@pytest.mark.parametrize("before", ["everyone", "only-me"])
def test_sharing_a_book_is_news_and_hiding_it_is_not(ann, bob, book, before):
    follow_member(ann, bob)
    change_entry(bob, book, status="read", audience=before, at=NOON)
    mark_book(bob, book, audience="followers")
    assert Entry.objects.get().audience == "followers"
    assert (feed_of(ann).stories[0].cursor.at > NOON) == (before == "only-me")
