import pytest

from core.redis.client import redis
from shop.search import history
from shop.search.models import PastSearch
from shop.search.tasks import update_suggestions


def listed(api, member):
    return [item["text"] for item in api(member)("GET", "/search-history").json()["items"]]


@pytest.mark.main_flow
def test_own_searches_come_first_and_show_to_nobody_else(books, search, suggested, crowd, ann, bob):
    search("hound", *crowd)
    search("Tolkien hobbit", ann)
    for _stage in ("waiting in Redis", "saved"):
        assert suggested("ho", ann)[:2] == ["Tolkien hobbit", "hound"]
        assert suggested("", ann) == ["Tolkien hobbit"]
        for other in (bob, None):
            assert suggested("tolkien", other) == ["J.R.R. Tolkien"]
        update_suggestions()


def test_history_is_newest_first_and_holds_each_search_once(books, search, api, ann):
    search("bronte", ann)
    search("hobbit", ann)
    update_suggestions()
    search("Brontë", ann)
    assert listed(api, ann) == ["Brontë", "hobbit"]
    update_suggestions()
    redis().flushall()
    assert listed(api, ann) == ["Brontë", "hobbit"]


def test_history_is_bounded_in_length_and_age(api, ann, days_pass):
    for number in range(60):
        history.add_search(ann, f"book {number}")
    update_suggestions()
    assert listed(api, ann) == [f"book {number}" for number in range(59, 9, -1)]
    assert PastSearch.objects.count() == 50
    days_pass(91)
    update_suggestions()
    assert listed(api, ann) == []


def test_a_member_removes_one_search_or_all_of_their_own(books, search, api, ann, bob):
    search("hobbit", ann, bob)
    search("eyre", ann)
    update_suggestions()
    search("hobbit", ann)
    search("hound", ann, bob)
    assert api(ann)("DELETE", "/search-history?text=Hobbit").status_code == 204
    assert listed(api, ann) == ["hound", "eyre"]
    api(ann)("DELETE", "/search-history")
    update_suggestions()
    assert (listed(api, ann), listed(api, bob)) == ([], ["hound", "hobbit"])


def test_clearing_during_a_flush_is_not_undone(api, ann, monkeypatch):
    history.add_search(ann, "hobbit")
    save = history._save

    def clear_then_save(member):
        history.clear_searches(ann)
        save(member)

    monkeypatch.setattr(history, "_save", clear_then_save)
    update_suggestions()
    assert listed(api, ann) == []


def test_clearing_without_redis_says_that_it_failed(api, ann, stop_redis):
    stop_redis()
    assert api(ann)("DELETE", "/search-history").status_code == 503


def test_the_page_lists_and_clears_searches(books, client, ann):
    client.force_login(ann)
    client.get("/books/", {"q": "hobbit"})
    client.get("/books/", {"q": "jane eyre"})
    assert 'data-text="jane eyre"' in client.get("/suggestions/").text
    page = client.post("/account/searches/clear/", {"text": "hobbit"}, follow=True).text
    assert ("?q=jane%20eyre" in page, "hobbit" in page) == (True, False)
    assert "No searches to show" in client.post("/account/searches/clear/", follow=True).text


def test_history_needs_its_member(api, client):
    assert api()("GET", "/search-history").status_code == 401
    assert api()("DELETE", "/search-history").status_code == 401
    assert "/accounts/login/" in client.get("/account/searches/").url


def test_a_deleted_members_history_goes_with_them(books, search, ann):
    search("hobbit", ann)
    update_suggestions()
    search("hound", ann)
    ann.delete()
    update_suggestions()
    assert not PastSearch.objects.exists()
    assert not redis().exists(history.UNSAVED.name())
