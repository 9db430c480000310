from datetime import timedelta
from html import unescape
from xml.etree import ElementTree

import pytest
from django.utils import timezone

from messenger.subscriptions import feeds
from shop.catalogue.edits import Edit
from shop.catalogue.services import save_books
from shop.chapters.models import Chapter, Manuscript
from shop.chapters.services import chapters_changed

FEED = "/books/tides/feed/"
ATOM = {"": "http://www.w3.org/2005/Atom"}


def each(response, path):
    assert response["Content-Type"] == "application/atom+xml; charset=utf-8"
    found = ElementTree.fromstring(response.content).findall(path, ATOM)
    return [element.get("href") or element.text for element in found]


def test_feed_has_published_chapters_and_only_free_text(client, serial, publish):
    publish(serial, "Paid")
    publish(serial, "Draft", publish_at=None)
    publish(serial, "Scheduled", publish_at=timezone.now() + timedelta(hours=1))
    feed = client.get(FEED)
    assert each(feed, "title") + each(feed, "author/name") == ["Tides", "Ida Marsh"]
    assert each(feed, "entry/title") == ["Paid", "Chapter 1"]
    assert each(feed, "entry/link")[0] == "http://testserver/books/tides/read/2/"
    paid, free = each(feed, "entry/summary")
    assert paid == "6 words. For buyers of the e-book."
    assert free.startswith("Text of chapter 1, paragraph 1. Text")
    assert "secret" not in feed.text


def test_opening_is_short_and_only_the_story(client, serial, publish):
    Manuscript.objects.update(free_chapters=None)
    mark, note = '<a role="doc-noteref">1</a>', '<aside role="doc-footnote"><h3>N</h3>Note</aside>'
    publish(serial, html=f"<h2>Ebb</h2><p>1 &lt;b&gt; 2{mark}</p>{note}<p>{'sea ' * 9000}</p>")
    opening = each(client.get(FEED), "entry/summary")[0]
    assert opening.startswith("1 &lt;b&gt; 2 sea sea")
    assert len(unescape(opening)) == feeds.OPENING_LENGTH


def test_feed_is_well_formed_whatever_a_title_holds(client, serial, author, publish):
    odd = "<b>&amp; ]]> \x01\x0b\x1f\ufffe\uffff𠮷"
    save_books([Edit("tides", {"title": odd, "description": odd})])
    publish(serial, odd)
    feed, shown = client.get(FEED), "<b>&amp; ]]> 𠮷"
    assert each(feed, "title") == each(feed, "subtitle") == each(feed, "entry/title")[:1] == [shown]
    assert each(client.get(f"/feeds/authors/{author.pk}/"), "entry/title")[0] == f"{shown}: {shown}"


def test_ids_outlive_corrections_and_a_move_but_not_their_chapter(
    client, serial, publish, settings
):
    last = publish(serial)
    before = client.get(FEED)
    Chapter.objects.update(title="Corrected", changed_at=timezone.now())
    save_books([Edit("tides", {"title": "Tides, revised"})])
    settings.SITE_URL = "https://shop.example"
    after = client.get(FEED)
    assert each(after, "id") + each(after, "entry/id") == each(before, "id") + each(
        before, "entry/id"
    )
    assert all(link.startswith("https://shop.example/") for link in each(after, ".//link"))
    last.delete()
    publish(serial)
    assert each(client.get(FEED), "entry/id")[0] not in each(before, "entry/id")


@pytest.mark.parametrize(
    ("given", "asked"), [("ETag", "If-None-Match"), ("Last-Modified", "If-Modified-Since")]
)
def test_unchanged_feed_is_not_sent_again(client, serial, publish, monkeypatch, given, asked):
    start = timezone.now()
    scheduled = publish(serial, publish_at=start + timedelta(hours=2))

    def status_after(hours, change=lambda: None):
        known = {asked: client.get(FEED)[given]}
        monkeypatch.setattr(timezone, "now", lambda: start + timedelta(hours=hours))
        change()
        return client.get(FEED, headers=known).status_code

    def withdraw_all():
        Chapter.objects.update(publish_at=None)
        chapters_changed(scheduled.manuscript)

    assert status_after(1) == 304
    assert status_after(3) == 200
    assert status_after(4, withdraw_all) == 200
    assert status_after(5) == 304


def test_authors_feed_spans_their_listed_books(client, author, make_manuscript):
    make_manuscript("salt", chapters=1, title="Salt", authors="Bo Lee; Ida Marsh")
    make_manuscript("hidden", authors="Ida Marsh", is_listed=False)
    make_manuscript("other")
    address = f"/feeds/authors/{author.pk}/"
    assert each(client.get(address), "entry/title") == ["Salt: Chapter 1", "Tides: Chapter 1"]
    assert f'href="{address}"' in client.get(author.get_absolute_url()).text.split("</head>")[0]


def test_no_feed_for_an_unlisted_book_or_one_without_chapters(client, make_manuscript, make_book):
    hidden = make_manuscript("hidden", authors="Nobody Yet", is_listed=False).book
    make_book("print")
    author_feed = f"/feeds/authors/{hidden.authors.get().pk}/"
    for address in ("/books/hidden/feed/", "/books/print/feed/", author_feed):
        assert client.get(address).status_code == 404


def test_long_serial_costs_no_more(
    client, make_manuscript, monkeypatch, django_assert_max_num_queries
):
    monkeypatch.setattr(feeds, "MAX_ENTRIES", 8)
    make_manuscript("tides", chapters=10, free=6)
    with django_assert_max_num_queries(5):
        assert each(client.get(FEED), "entry/title") == [f"Chapter {n}" for n in range(10, 2, -1)]


def test_feed_answers_with_redis_down(client, serial, ann, stop_redis):
    client.force_login(ann)
    stop_redis()
    assert each(client.get(FEED), "entry/title") == ["Chapter 1"]


def test_books_page_names_its_feed(client, serial):
    head = client.get("/books/tides/").text.split("</head>")[0]
    assert f'rel="alternate" type="application/atom+xml" title="Tides" href="{FEED}"' in head
