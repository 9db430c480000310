from functools import partial

import pytest
from django.test import Client

from core.redis.client import redis
from shop.catalogue.edits import Edit
from shop.catalogue.services import save_books
from shop.search import backlog, phrases
from shop.search.models import Phrase
from shop.search.tasks import update_suggestions

NETWORKS = [f"10.{number}.0.1" for number in range(6)]


@pytest.fixture
def popular(books, suggested):
    return partial(suggested, source="popular")


def search_as_guests(text, addresses):
    for number, address in enumerate(addresses):
        guest = Client(REMOTE_ADDR=address, headers={"User-Agent": f"Browser {number}"})
        assert guest.get("/api/v1/books", {"q": text}).json()["count"]


@pytest.mark.main_flow
def test_what_three_members_search_for_rises_for_everyone(books, search, crowd, suggested):
    search("Hound Doyle", crowd[0])
    update_suggestions()
    search("hound, doyle", crowd[1])
    assert "hound doyle" not in suggested("ho")
    search("HOUND DOYLE", crowd[2])
    assert suggested("ho")[0] == "hound doyle"
    assert "The Hobbit" in suggested("ho")


def test_members_searching_at_once_are_all_counted(popular, search, crowd, race):
    race([partial(search, "hound doyle", member) for member in crowd[:3]])
    assert popular("ho") == ["hound doyle"]


def test_one_person_cannot_push_a_phrase(popular, search, ann, days_pass):
    one_provider = [f"10.0.{number}.7" for number in range(8)]
    one_provider += [f"2001:db8:{number}::1" for number in range(8)]
    for _day in range(3):
        search("the hobbit", ann, ann, ann)
        search_as_guests("the hobbit", one_provider)
        update_suggestions()
        days_pass(1)
    assert popular("the") == []


def test_guests_raise_whole_names_but_no_words_of_their_choosing(popular):
    search_as_guests("hound doyle", NETWORKS)
    search_as_guests("the hobbit", NETWORKS[:5])
    assert popular("ho") == popular("the") == []
    search_as_guests("the hobbit", NETWORKS[5:])
    assert popular("the") == ["the hobbit"]


@pytest.mark.parametrize(
    "text", ["hobbit hobbit", "hobbit to", "hobbit 0306406152", "hobbit doyle"]
)
def test_words_that_no_one_book_bears_out_are_never_shared(popular, crowd, text):
    for member in crowd:
        phrases.count_search(text, member, "")
    update_suggestions()
    assert popular("hob") == []
    assert list(Phrase.objects.values_list("text", "key")) == [("", "")]


def test_a_phrase_is_spelled_as_the_catalogue_spells_it(popular, search, crowd):
    search("BRÖNTE, gothic!", *crowd[:3])
    assert popular("Bron") == ["brontë gothic"]


def test_a_search_that_finds_nothing_is_not_learned(popular, api, crowd, suggested):
    for member in crowd:
        api(member)("GET", "/books?q=hobbit&tags=gothic")
    assert popular("hob") == suggested("", crowd[0]) == []


def test_more_people_outrank_fewer_until_their_searches_age(popular, search, crowd, days_pass):
    search("hound", *crowd)
    search("hobbit", *crowd[:3], *crowd[:3])
    assert popular("ho") == ["hound", "hobbit"]
    days_pass(14)
    search("hobbit", *crowd[:3])
    assert popular("ho") == ["hobbit", "hound"]
    days_pass(80)
    update_suggestions()
    assert popular("ho") == ["hobbit"]
    days_pass(60)
    update_suggestions()
    assert (popular("ho"), Phrase.objects.filter(key__gt="").count()) == ([], 0)
    update_suggestions()
    assert Phrase.objects.count() == 0


def test_a_phrase_goes_when_its_book_is_unlisted(popular, search, crowd):
    search("hobbit", *crowd[:3])
    search("hound", *crowd[:3])
    save_books([Edit("hobbit", {"is_listed": False})])
    update_suggestions()
    assert popular("ho") == ["hound"]


def test_an_emptied_redis_loses_only_unsaved_searches(popular, search, crowd):
    search("hound", *crowd[:4])
    search("hobbit", *crowd[:2])
    update_suggestions()
    redis().flushall()
    search("hobbit", crowd[2])
    assert popular("ho") == ["hound", "hobbit"]
    update_suggestions()
    assert redis().zrevrange(phrases.PHRASES.name("ho"), 0, -1) == [b"hound", b"hobbit"]


def test_without_redis_searches_and_suggestions_answer(
    books, search, crowd, suggested, client, stop_redis
):
    search("hound doyle", *crowd[:3])
    search("hobbit tolkien", crowd[0])
    update_suggestions()
    client.force_login(crowd[0])
    stop_redis()
    search("eyre", crowd[0])
    assert suggested("ho", crowd[0])[:2] == ["hobbit tolkien", "hound doyle"]
    assert suggested("ho")[0] == "hound doyle"
    assert "The Hobbit" in client.get("/suggestions/?q=ho").text


def test_a_fault_in_learning_does_not_fail_the_search(books, search, ann, monkeypatch, caplog):
    monkeypatch.setattr(phrases, "count_search", lambda *_: 1 / 0)
    search("hobbit", ann)
    assert "ZeroDivisionError" in caplog.text


def test_sizes_are_bounded(popular, search, crowd, monkeypatch):
    monkeypatch.setattr(phrases, "MAX_SET", 2)
    monkeypatch.setattr(phrases, "MAX_SHARED", 1)
    monkeypatch.setattr(phrases, "MAX_UNSHARED", 3)
    longest = "the hound of the baskervilles"
    for text, people in [("the hound", 4), (longest, 5), ("the hobbit", 3), ("eyre", 1)]:
        search(text, *crowd[:people])
    search("jane", *crowd[:2])
    assert popular("the") == [longest, "the hound"]
    assert popular("the hound of the baskerv") == [longest]
    assert popular("the hound of the basket") == []
    assert max(map(len, phrases.PHRASES.existing())) == phrases.MAX_PREFIX
    update_suggestions()
    assert popular("the") == [longest]
    assert all(longest.startswith(prefix) for prefix in phrases.PHRASES.existing())
    assert sorted(len(phrase.searchers) for phrase in Phrase.objects.all()) == [2, 3, 4, 5]


def test_a_full_backlog_takes_no_more(books, search, crowd, monkeypatch):
    monkeypatch.setattr(backlog, "MAX_WAITING", 2)
    search("hobbit", *crowd)
    assert redis().zcard(phrases.UNSAVED.name()) == 2


def test_unconfirmed_accounts_count_as_one_guest(popular, search, make_member):
    for number in range(8):
        account = make_member(f"new{number}", is_confirmed=False)
        search("hound doyle", account)
        search("the hobbit", account)
    assert popular("ho") == popular("the") == []
