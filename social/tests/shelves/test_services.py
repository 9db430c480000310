import csv
import io
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import partial
from threading import Barrier
from urllib.parse import urlencode

import pytest
from django.db import connection
from django.utils import timezone
from lxml import html

from core.errors import Conflict, Invalid
from project.privacy.services import delete_members
from shop.catalogue.models import Book
from shop.catalogue.services import delete_books
from social.graph.services import follow_member
from social.reviews.models import ReviewLike
from social.reviews.services import like_review, write_review
from social.shelves import services
from social.shelves.models import Entry, Review, Shelf

LONG_AGO = datetime(2015, 3, 1, tzinfo=UTC)


def test_a_change_is_dated_and_a_repeat_is_not(ann, book):
    services.change_entry(ann, book, status="read", shelves=["Sea"], at=LONG_AGO)
    assert services.change_entry(ann, book, status="read", shelves=["SEA"]).changed_at == LONG_AGO
    entry = services.change_entry(ann, book, shelves=[])
    assert (entry.status, entry.shelves.count()) == ("read", 0)
    services.change_entry(ann, book, rating=Decimal(4), is_liked=True, at=LONG_AGO)
    assert services.change_entry(ann, book, rating=None, is_liked=False).changed_at == LONG_AGO
    assert services.change_entry(ann, book, shelves=["Sea"]).changed_at > LONG_AGO


@pytest.mark.parametrize(
    "bad",
    [
        {"rating": Decimal("4.1")},
        {"rating": Decimal(0)},
        {"rating": Decimal("5.25")},
        {"status": "eaten"},
        {"audience": ""},
        {"finished_on": date(2999, 1, 1)},
        {"shelves": ["Fine", " \u200b"]},
        {"shelves": ["x" * 81]},
    ],
)
def test_bad_input_changes_nothing(ann, book, bad):
    with pytest.raises(Invalid):
        services.change_entry(ann, book, **bad)
    assert not Entry.objects.exists() and not Shelf.objects.exists()


def test_the_limits_hold_and_what_is_there_can_still_change(ann, book, make_book, monkeypatch):
    monkeypatch.setattr(services, "MAX_BOOKS", 1)
    monkeypatch.setattr(services, "MAX_SHELVES", 2)
    services.change_entry(ann, book, shelves=["🐳", "🐙"])
    with pytest.raises(Conflict, match="1 books"):
        write_review(ann, make_book("b"), "Good")
    with pytest.raises(Conflict, match="2 shelves"):
        services.create_shelf(ann, "Third")
    with pytest.raises(Invalid, match="20000"):
        write_review(ann, book, "x" * 20_001)
    assert len(write_review(ann, book, "x\r\n" * 10_000).text) == 19_999


@pytest.mark.main_flow
def test_each_click_on_a_book_changes_one_thing(ann, book, browser_of):
    click = partial(browser_of(ann).post, "/books/a/mark/", follow=True)
    for data in ({"status": "reading"}, {"is_liked": "on"}, {"rating": "4"}, {"status": "read"}):
        page = click(data)
    assert "1 rating" in page.text
    assert "not a status" in click({"rating": "NaN"}).text
    kept = Entry.objects.values_list("status", "is_liked", "rating", "finished_on").get()
    assert kept == ("read", True, 4, timezone.localdate())


def test_an_undone_click_leaves_nothing_but_a_choice_of_privacy(ann, book):
    services.mark_book(ann, book, is_liked=True)
    assert services.mark_book(ann, book, is_liked=False) is None and not Entry.objects.exists()
    services.mark_book(ann, book, is_liked=True, audience="only-me")
    services.mark_book(ann, book, is_liked=False)
    assert services.mark_book(ann, book, status="read").audience == "only-me"


def test_a_finish_taken_back_the_same_day_is_forgotten_and_an_older_one_is_kept(ann, book):
    for status in ("reading", "read"):
        services.mark_book(ann, book, status=status)
    assert services.mark_book(ann, book, status="") is None
    services.mark_book(ann, book, status="read", finished_on=LONG_AGO.date())
    assert services.mark_book(ann, book, status="reading").finished_on == LONG_AGO.date()


def test_the_form_saves_all_or_keeps_what_was_typed(ann, book, browser_of):
    client = browser_of(ann)
    form = {"rating": "3.75", "audience": "followers", "text": "My words", "new_shelf": "Sea"}
    refused = client.post("/books/a/shelve/", {**form, "finished_on": "2999-01-01"})
    assert "between 1900" in refused.text and "My words" in refused.text
    assert not Entry.objects.exists()
    client.post("/books/a/shelve/", form)
    initial = client.get("/books/a/shelve/").context["form"].initial
    assert [initial[name] for name in ("rating", "text", "shelves")] == [
        "3.75",
        "My words",
        ["Sea"],
    ]
    client.post("/books/a/shelve/", {**form, "initial-text": "My words", "text": ""})
    assert Entry.objects.exists() and not Review.objects.exists()
    client.post("/books/a/shelve/", {"remove": ""})
    assert not Entry.objects.exists()


def test_a_stale_form_changes_only_the_ticks_that_were_changed_on_it(ann, book, browser_of):
    client = browser_of(ann)
    services.create_shelf(ann, "Ticked here")
    services.change_entry(ann, book, shelves=["Kept", "Unticked here", "Left elsewhere"])
    page = html.fromstring(client.get("/books/a/shelve/").text)
    [form] = [form for form in page.forms if "shelves" in form.inputs]
    services.change_entry(ann, book, shelves=["Kept", "Unticked here", "Added elsewhere"])
    form.inputs["shelves"].value = ["Kept", "Left elsewhere", "Ticked here"]
    sent = urlencode(form.form_values())
    client.post("/books/a/shelve/", sent, "application/x-www-form-urlencoded")
    names = {shelf.name for shelf in Entry.objects.get().shelves.all()}
    assert names == {"Kept", "Added elsewhere", "Ticked here"}


def test_only_its_owner_renames_or_deletes_a_shelf(ann, bob, review, browser_of, api):
    own, url = browser_of(bob), f"/shelves/{Shelf.objects.get().pk}/"
    own.post("/shelves/new/", {"name": "Other"})
    assert browser_of(ann).post(url, {"name": "Mine"}).status_code == 404
    browser_of(ann).post(url, {"delete": ""})
    assert api(ann)("DELETE", url[:-1]).status_code == 404
    assert "already have" in own.post(url, {"name": "other"}, follow=True).text
    assert "Solace" in own.post(url, {"name": "Solace"}, follow=True).text
    own.post(url, {"delete": ""})
    assert (Shelf.objects.get().name, Entry.objects.count()) == ("Other", 1)


def test_shelves_are_sorted_and_paged(ann, make_book, client, monkeypatch):
    monkeypatch.setattr("social.shelves.views.PER_PAGE", 2)
    for sku, rating in [("b", None), ("c", Decimal(5)), ("a", Decimal(2))]:
        services.change_entry(ann, make_book(sku), status="read", rating=rating)

    def skus(query):
        page = client.get(f"/people/ann/shelves/?{query}").context["page"]
        return "".join(entry.book.sku for entry in page)

    queries = ["sort=nonsense", "sort=title", "sort=rating", "sort=rating&page=2", "shelf=reading"]
    assert [skus(query) for query in queries] == ["ac", "ab", "ca", "b", ""]


def test_a_shelf_is_searched_within_what_the_viewer_may_see(ann, make_book, client, api):
    for sku, title, audience in [
        ("a", "追风筝的人", "everyone"),
        ("b", "100% Kite", "everyone"),
        ("c", "Kite", "only-me"),
    ]:
        services.mark_book(ann, make_book(sku, title=title), is_liked=True, audience=audience)
    for words, skus in [("风筝", ["a"]), ("writer KITE", ["b"]), ("%", ["b"]), ("sea", [])]:
        page = client.get("/people/ann/shelves/", {"words": words})
        assert [entry.book.sku for entry in page.context["page"]] == skus
    assert "No book here has those words" in page.text
    assert api(ann)("GET", "/people/ann/books?q=kite").json()["count"] == 2


@pytest.mark.main_flow
def test_a_whole_shelf_changes_its_audience_and_keeps_its_dates(
    ann, bob, book, make_book, browser_of, api
):
    for member, each, shelves in [(ann, book, ["Sea"]), (ann, make_book("b"), []), (bob, book, [])]:
        services.change_entry(member, each, status="read", shelves=shelves, at=LONG_AGO)
    audiences = (
        Entry.objects.filter(changed_at=LONG_AGO).order_by("pk").values_list("audience", flat=True)
    )
    url = f"/shelves/{Shelf.objects.get().pk}/audience/"
    browser_of(bob).post(url, {"audience": "only-me"})
    assert "An audience is one of" in browser_of(ann).post(url, follow=True).text
    assert set(audiences.all()) == {"everyone"}
    page = browser_of(ann).post(url, {"audience": "only-me"}, follow=True)
    assert "Who sees this shelf: Only me." in page.text
    assert list(audiences.all()) == ["only-me", "everyone", "everyone"]
    for key, status in [("nonsense", 404), ("read", 204)]:
        assert (
            api(ann)("PUT", f"/shelves/{key}/audience", {"audience": "followers"}).status_code
            == status
        )
    assert list(audiences.all()) == ["only-me", "followers", "everyone"]


def test_the_export_holds_ones_own_books_and_no_formula(ann, book, review, browser_of):
    services.change_entry(ann, book, rating=Decimal("4.25"), audience="only-me", shelves=["=A1"])
    write_review(ann, book, "=1+1\nA second line")
    text = browser_of(ann).get("/shelves/export.csv").getvalue().decode("utf-8-sig")
    (row,) = csv.DictReader(io.StringIO(text))
    assert (row["title"], row["rating"], row["audience"]) == ("Middlemarch", "4.25", "only-me")
    assert (row["shelves"], row["review"]) == ("'=A1", "'=1+1\nA second line")


def test_the_api_changes_only_what_it_is_sent(ann, book, api):
    call = api(ann)
    call("PATCH", "/books/a/entry", {"status": "read", "shelves": ["Sea"]})
    written = call("PUT", "/books/a/review", {"text": "Good"}).json()
    entry = call("PATCH", "/books/a/entry", {"rating": 4.25}).json()
    assert (entry["status"], entry["shelves"], entry["rating"]) == ("read", ["Sea"], 4.25)
    assert entry == call("GET", "/books/a/entry").json() and entry["review_id"] == written["id"]
    for bad in ({"rating": 6}, {"rating": "NaN"}, {"rating": "1e999999"}, {"status": None}):
        assert call("PATCH", "/books/a/entry", bad).status_code == 422
    key = call("POST", "/shelves", {"name": "sea"}).json()["key"]
    assert call("PATCH", f"/shelves/{key}", {"name": "Salt"}).json()["count"] == 1
    assert call("GET", f"/people/ann/books?shelf={key}").json()["items"][0]["shelves"] == ["Salt"]
    assert call("DELETE", "/books/a/entry").status_code == 204
    for gone in ("/books/a/entry", f"/reviews/{written['id']}", f"/reviews/{'9' * 30}"):
        assert call("GET", gone).status_code == 404


def test_a_double_submit_makes_one_of_everything(ann, book, race):
    shelve = partial(services.change_entry, ann, book, status="read", shelves=["Sea"])
    write = partial(write_review, ann, book, "Good")
    results = race([shelve, write] * 3)
    assert {type(result) for result in results} == {Entry, Review}
    assert [model.objects.count() for model in (Entry, Review, Shelf)] == [1, 1, 1]
    assert Entry.objects.get().status == "read"


@pytest.mark.parametrize("is_locked", [True, False])
def test_the_lock_is_what_keeps_a_race_within_the_limit(
    ann, make_book, race, monkeypatch, is_locked
):
    monkeypatch.setattr(services, "MAX_BOOKS", 1)
    if not is_locked:
        if connection.vendor != "mysql":
            pytest.skip("SQLite has one writer at a time")
        both_counted, find = Barrier(2), services.entry_or_new
        monkeypatch.setattr(services, "lock_members", lambda *locked: None)
        monkeypatch.setattr(
            services, "entry_or_new", lambda *of: (find(*of), both_counted.wait(30))[0]
        )
    race([partial(services.change_entry, ann, make_book(sku), status="read") for sku in "ab"])
    assert Entry.objects.count() == (1 if is_locked else 2)


@pytest.mark.parametrize("what", ["author", "liker", "book"])
def test_a_deletion_leaves_no_broken_page(ann, bob, book, review, make_member, browser_of, what):
    cat = make_member("cat")
    follow_member(cat, bob)
    like_review(ann, review)
    if what == "book":
        delete_books([book.pk])
    else:
        delete_members([bob.pk if what == "author" else ann.pk])
    assert not ReviewLike.objects.exists()
    page = browser_of(cat).get("/feed/")
    assert page.status_code == 200 and ("Worth every" in page.text) == (what == "liker")


def test_an_unlisted_book_stays_on_its_readers_shelves_alone(ann, bob, review, browser_of):
    follow_member(ann, bob)
    Book.objects.update(is_listed=False)
    for page in ("/people/bob/shelves/", "/books/a/shelve/", review.get_absolute_url()):
        assert "Middlemarch" in browser_of(bob).get(page).text
        assert "Middlemarch" not in browser_of(ann).get(page).text
    assert not browser_of(ann).get("/feed/").context["stories"]
