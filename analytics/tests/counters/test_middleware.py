from datetime import date

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from redis.connection import AbstractConnection

from analytics import tasks
from analytics.counters import queries, services, tallies
from analytics.ranking.queries import day_ranking

DAY = date(2030, 1, 1)


def pages():
    tallies.flush()
    return {row.subject: (row.raw, row.unique) for row in queries.top_pages(DAY, DAY)}


def missed():
    tallies.flush()
    return [(row.text, row.raw, row.unique) for row in queries.missed_searches(DAY, DAY)]


@pytest.mark.main_flow
def test_books_and_pages_are_counted_raw_and_once_per_viewer(make_manuscript, client):
    book = make_manuscript("a").book
    for path in ("/", "/?utm=x", "/books/a/", "/books/a/", "/books/a/read/001/"):
        client.get(path)
    Client(REMOTE_ADDR="192.0.2.1").get("/books/a/")
    assert pages() == {"/": (2, 1), "/books/a/": (3, 2), "/books/a/read/1/": (1, 1)}
    assert queries.top_books(DAY, DAY) == [queries.Counted(book, 4, 2)]


@pytest.mark.parametrize(
    ("method", "headers"),
    [
        ("HEAD", {}),
        ("GET", {"User-Agent": "Mozilla/5.0 (compatible; Googlebot/2.1)"}),
        ("GET", {"Sec-Purpose": "prefetch;prerender"}),
        ("GET", {"Purpose": "prefetch"}),
        ("GET", {"X-Moz": "prefetch"}),
    ],
)
def test_only_a_person_looking_counts(make_manuscript, client, method, headers):
    make_manuscript("a")
    for path in ("/", "/books/a/", "/books/a/read/1/", "/books/?q=zzzzqq"):
        assert client.generic(method, path, headers=headers).status_code == 200
    assert (pages(), missed(), day_ranking(5).places) == ({}, [], [])


def test_a_token_counts_whatever_its_agent(make_book, api, ann):
    make_book("a")
    assert api(ann)("POST", "/books/a/views", **{"User-Agent": "curl/8.5"}).json()["counted"]


def test_no_visitor_can_make_up_a_page(make_book, make_order, ann, staff_client, client):
    author = make_book("a", tags="sea").authors.get()
    for path in ("/junk/", "/books/junk/", f"/authors/{author.pk}/junk/", "/api/v1/books"):
        client.get(path)
    staff_client.get("/admin/")
    client.get("/", headers={"HX-Request": "true"})
    assert pages() == {}
    client.force_login(ann)
    order = make_order({author.books.get(): 1}, member=ann)
    for path in ("/tags/sea/", "/tags/SEA/", "/people/ann/", order.get_absolute_url()):
        client.get(path)
    found = pages()
    assert (found.pop("/tags/sea/"), found.pop("/people/<username>/")) == ((2, 1), (1, 1))
    (order_page,) = found
    assert order_page.startswith("/orders/<")


def test_counting_takes_one_round_trip_and_no_sql(make_book, monkeypatch):
    book = make_book("a", tags="sea")
    assert [services.count_request(m, book=book).place for m in ("m0", "m1")] == [None, None]
    sent, send = [], AbstractConnection.send_packed_command
    monkeypatch.setattr(
        AbstractConnection, "send_packed_command", lambda *a, **k: (sent.append(1), send(*a, **k))
    )
    with CaptureQueriesContext(connection) as queries:
        assert services.count_request("m2", book=book, page="/books/a/") == (True, 1)
    assert (len(sent), len(queries)) == (1, 0)


def test_searches_that_found_nothing_are_kept_for_a_while(make_book, client, api, ann, at):
    make_book("a", title="Dune", tags="sand")
    for query in ("q=Zzyzx++Qq", "q=zzyzx%00qq", "q=dune", "q=dune&tags=-sand", "tags=none"):
        client.get(f"/books/?{query}")
    api(ann)("GET", "/books?q=zzyzx+qq")
    client.get("/books/", {"q": "없는책"})
    assert missed() == [("zzyzx qq", 3, 2), ("없는책", 1, 1)]
    at("2030-04-02 12:00")
    tasks.archive_views()
    assert missed() == []


def test_junk_searches_crowd_out_neither_demand_nor_pages(db, monkeypatch):
    monkeypatch.setattr(tallies, "MAX_SEARCHES_A_DAY", 3)
    monkeypatch.setattr(tallies, "MAX_WAITING", 40)
    for number in range(50):
        services.count_request("g1", missed_search=f"junk {number}")
    services.count_request("g1", page="/")
    assert len(tallies.take_batch().counts) < 15
    assert pages() == {"/": (1, 1)}
    for viewer in ("g1", "g2"):
        services.count_request(viewer, missed_search="wanted")
    assert (len(missed()), missed()[0]) == (3, ("wanted", 2, 2))


def test_signing_in_from_a_book_is_no_second_view(make_book, make_member, client):
    book, member = make_book("a"), make_member("ann")
    member.set_password("a long password")
    member.save()
    client.get("/books/a/")
    client.post("/accounts/login/", {"login": "ann", "password": "a long password"})
    assert "Sign out" in client.get("/books/a/").text
    tallies.flush()
    assert queries.top_books(DAY, DAY) == [queries.Counted(book, 2, 1)]
    assert services.readers_present() == 1


def test_the_return_from_a_form_and_a_crawler_in_disguise_are_no_views(make_book, client):
    make_book("a")
    client.get("/books/a/")
    client.get("/books/a/", HTTP_REFERER="http://testserver/books/a/", HTTP_HOST="testserver")
    client.get("/suggestions/?q=a")
    crawler = Client(REMOTE_ADDR="192.0.2.9")
    for path in ("/robots.txt", "/books/a/"):
        crawler.get(path)
    assert pages() == {"/books/a/": (1, 1)}


def test_a_book_claims_the_place_that_the_ranking_gives_it(make_book, client):
    top, book = make_book("top"), make_book("a")
    assert " today</a>" not in client.get("/books/a/").text
    for number in range(5):
        services.count_view(top, f"m{number}")
    for number in range(2):
        services.count_view(book, f"m{number}")
    assert "No. 2 today" in client.get("/books/a/").text
    make_book("top", is_listed=False)
    assert "No. 1 today" in client.get("/books/a/").text
