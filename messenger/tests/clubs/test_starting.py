from functools import partial

import pytest
from django.template.loader import render_to_string

from core.tests.browser_forms import open_form
from messenger.clubs import queries, services
from messenger.clubs.models import Club
from messenger.conversations.models import Conversation
from shop.catalogue.services import delete_books


def names(response):
    return [item["name"] for item in response.json()["items"]]


@pytest.mark.parametrize("name", ["밤의 독서 모임", "نادي القراءة", "𠮷📚", "<b>&amp;", "x" * 100])
def test_a_name_in_any_script_comes_back_and_is_found(api, ann, club, name):
    assert api(ann)("POST", "/clubs", {"name": name}).json()["name"] == name
    assert [found.name for found in queries.search_clubs(None, name[1:3])] == [name]


@pytest.mark.parametrize(
    "change",
    [
        {"name": " \u200b\u202e"},
        {"name": "x" * 101},
        {"description": "x" * 2001},
        {"book": "none"},
        {"book": "\ud83d"},
    ],
)
def test_a_bad_club_gets_a_reason_and_leaves_nothing(api, ann, change):
    response = api(ann)("POST", "/clubs", {"name": "Club"} | change)
    assert response.status_code == 422
    assert response.json()["detail"]
    assert not Conversation.objects.exists()


def test_the_limit_on_founding_is_exact_in_a_race(ann, race, monkeypatch):
    monkeypatch.setattr(services, "MAX_STARTED", 2)
    race([partial(services.start_club, ann, name=f"Club {n}") for n in range(6)])
    assert Club.objects.count() == Conversation.objects.count() == 2


def test_the_limit_on_joining_is_exact_in_a_race(ann, bob, make_member, race, monkeypatch):
    clubs = [services.start_club(make_member(f"host{n}"), name="Club") for n in range(5)]
    monkeypatch.setattr(services, "MAX_JOINED", 2)
    race([partial(services.join_club, club, bob) for club in clubs])
    assert bob.participations.count() == 2


def test_the_form_sent_twice_founds_one_club_and_keeps_what_was_typed(browser, ann, make_book):
    book = make_book("a")
    form = {"name": "Ours", "description": "Slow reading", "is_private": "false"}
    first, second = (browser(ann).post("/clubs/new/?book=a", form) for _ in range(2))
    club = Club.objects.get()
    assert (first.url, club.is_private, club.book) == (club.get_absolute_url(), False, book)
    assert second.url == first.url
    other = browser(ann).post("/clubs/new/?book=a", form | {"is_private": "true"})
    assert "already started" in other.text
    assert "Slow reading" in other.text


def test_a_repeated_request_founds_one_club(api, ann, race):
    answers = race([partial(api(ann), "POST", "/clubs", {"name": "Ours"})] * 3)
    assert {(a.status_code, a.json()["id"]) for a in answers} == {(201, Club.objects.get().pk)}
    assert Conversation.objects.count() == 1


def test_an_older_copy_of_the_settings_writes_only_its_changes(browser, club, ann):
    client, path = browser(ann), f"/clubs/{club.pk}/edit/"
    older = open_form(client, path)
    services.edit_club(club, ann, is_private=True, description="Dusty")
    refused = client.post(path, older | {"name": ""})
    assert 'name="initial-is_private" value="False"' in refused.text
    client.post(path, older | {"name": "Attic"})
    saved = Club.objects.get()
    assert (saved.name, saved.is_private, saved.description) == ("Attic", True, "Dusty")
    client.post(path, open_form(client, path) | {"is_private": "false"})
    assert not Club.objects.get().is_private


def test_an_older_copy_of_the_admins_page_changes_nothing(staff_client, club, ann):
    path = f"/admin/messenger/club/{club.pk}/change/"
    older = open_form(staff_client, path)
    services.edit_club(club, ann, is_private=True)
    assert staff_client.post(path, older | {"new_moderator": "bob"}).status_code == 302
    assert (Club.objects.get().is_private, queries.club_moderators(club).count()) == (True, 2)


def test_the_directory_puts_ones_own_first_then_sorts(api, club, bob, cat, post):
    newer = services.start_club(cat, name="Café")
    assert names(api()("GET", "/clubs")) == ["Café", "Night readers"]
    assert names(api(bob)("GET", "/clubs")) == ["Night readers", "Café"]
    assert names(api()("GET", "/clubs?sort=size")) == ["Night readers", "Café"]
    post(club, bob)
    assert names(api()("GET", "/clubs?limit=1&offset=1")) == [newer.name]
    assert names(api()("GET", "/clubs?q=CAFE")) == ["Café"]
    assert names(api()("GET", '/clubs?q="night readers",')) == ["Night readers"]
    assert names(api()("GET", "/clubs?q=%25")) == []


def test_a_moderator_chooses_the_book_and_the_club_is_told(api, browser, club, ann, make_book):
    book = make_book("a", title="Middlemarch")
    assert 'value="a"' in browser(ann).get(f"/clubs/{club.pk}/book/?title=middle").text
    browser(ann).post(f"/clubs/{club.pk}/book/", {"book": "a"})
    context = {"book": book, "clubs": queries.clubs_reading(book)}
    assert club.name in render_to_string("messenger/clubs/_now_reading.html", context)
    assert names(api()("GET", "/clubs?book=a&q=middlemarch")) == [club.name]
    assert "Middlemarch" in club.conversation.messages.get(is_event=True).text
    delete_books([book.pk])
    assert api()("GET", f"/clubs/{club.pk}").json()["book"] is None


def test_editing_changes_only_what_is_given(api, browser, private, ann):
    changed = api(ann)("PATCH", f"/clubs/{private.pk}", {"name": "Attic"}).json()
    assert (changed["name"], changed["is_private"]) == ("Attic", True)
    assert 'value="true" checked' in browser(ann).get(f"/clubs/{private.pk}/edit/").text
    form = {"name": "Attic", "description": "Dusty", "is_private": "true"}
    browser(ann).post(f"/clubs/{private.pk}/edit/", form)
    assert queries.search_clubs(None, "dusty attic").get().is_private
