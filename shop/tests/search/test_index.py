import re
from datetime import timedelta
from decimal import Decimal
from functools import partial
from threading import BoundedSemaphore

from django.db import transaction
from django.utils import timezone

from core.redis.client import redis
from shop.catalogue.models import Author, Series, Tag
from shop.catalogue.services import delete_books, merge_labels, rename_label
from shop.search import current, index, journal
from shop.search.models import Revision
from shop.search.tasks import trim_search_journal


def test_an_edit_rereads_only_its_book_and_stock_none(make_book, skus, monkeypatch):
    make_book("a", title="Emma")
    make_book("b", title="Persuasion")
    current.current_index()
    read, lay_out = [], index.lay_out
    monkeypatch.setattr(index, "lay_out", lambda *names: read.append(names[0]) or lay_out(*names))
    make_book("a", title="Sanditon")
    assert (skus("sanditon"), skus("emma"), read) == (["a"], [], ["Sanditon"])
    before = current.current_index()
    make_book("a", title="Sanditon", stock=1)
    assert current.current_index() is before


def test_unlisting_relisting_and_deleting_show_at_once(make_book, skus, drift):
    for is_listed in (True, False, True):
        book = make_book("a", title="Emma", tags="love", is_listed=is_listed)
        assert skus("emma") == skus(tags="love") == ["a"] * is_listed
        assert drift() == []
    delete_books([book.pk])
    assert skus("emma") == skus(tags="love") == skus() == []


def test_new_names_show_at_once(make_book, skus, drift):
    make_book("a", tags="scifi", authors="Eric Blair", series="Dystopias")
    make_book("b", tags="space")
    assert skus("blair dystopias scifi") == skus(tags="scifi") == ["a"]
    rename_label(Author.objects.get(name="Eric Blair"), "George Orwell")
    rename_label(Series.objects.get(), "Warnings")
    rename_label(Tag.objects.get(slug="scifi"), "Future")
    assert skus("orwell warnings future") == skus(tags="future") == ["a"]
    assert skus("blair") == skus("dystopias") == skus(tags="scifi") == []
    merge_labels(Tag.objects.get(slug="future"), [Tag.objects.get(slug="space").pk])
    assert (skus("future"), skus(tags="future"), drift()) == (["a", "b"], ["a", "b"], [])


def test_a_card_never_shows_an_old_price(make_book, client, set_shop):
    make_book("a")
    assert "$10.00" in client.get("/books/").text
    make_book("a", price=Decimal("12.50"))
    assert "$12.50" in client.get("/books/").text
    set_shop(currency="EUR")
    assert "€12.50" in client.get("/books/").text


def test_without_redis_results_are_the_same_and_edits_show(make_book, skus, stop_redis):
    make_book("a", title="Emma", tags="love")
    assert skus("emam", "love,-war") == ["a"]
    redis().flushall()
    assert skus("emam", "love,-war") == ["a"]
    stop_redis()
    make_book("b", title="Emma", tags="love")
    make_book("c", title="Emma", tags="love; war")
    assert skus("emam", "love,-war") == ["a", "b"]


def test_what_was_rolled_back_is_forgotten(make_book, skus, drift):
    make_book("a", tags="love")
    with transaction.atomic():
        make_book("ghost", title="Phantom", tags="love")
        assert skus("phantom", "love") == ["ghost"]
        transaction.set_rollback(True)
    make_book("b")
    assert (skus("phantom"), skus(tags="love"), drift()) == ([], ["a"], [])


def test_simultaneous_writers_and_readers_miss_nothing(make_book, skus, race):
    make_book("first", title="Emma")

    def write_then_read(sku):
        make_book(sku, title="Emma")
        return sku in skus("emma")

    assert race([partial(write_then_read, f"s{number}") for number in range(8)]) == [True] * 8
    assert (len(skus("emma")), journal.latest_version().number) == (9, 9)


def test_a_process_that_is_behind_the_trimmed_journal_starts_over(make_book, skus):
    make_book("a")
    assert skus() == ["a"]
    make_book("b")
    make_book("c")
    Revision.objects.update(made_at=timezone.now() - timedelta(days=2))
    trim_search_journal()
    assert (Revision.objects.count(), skus()) == (1, ["a", "b", "c"])


def test_tag_counts_follow_an_edit_that_leaves_the_same_books_chosen(make_book, client):
    def counts():
        chips = re.findall(
            r'(\w+)</bdi> <span class="count">(\d+)', client.get("/books/?tags=sea").text
        )
        return {name: int(count) for name, count in chips}

    make_book("a", tags="sea; war")
    make_book("b", tags="sea")
    assert counts() == counts() == {"war": 1}
    make_book("b", tags="sea; war; ice")
    assert counts() == {"war": 2, "ice": 1}


def test_a_new_process_starts_from_the_saved_index(make_book, skus, monkeypatch):
    make_book("a", title="Emma", tags="love")
    current.save_index(current.current_index())
    make_book("b", title="Persuasion", tags="love")
    monkeypatch.setattr(current, "_index", index.Index())
    read, lay_out = [], index.lay_out
    monkeypatch.setattr(index, "lay_out", lambda *names: read.append(names[0]) or lay_out(*names))
    assert (skus("emma"), sorted(skus(tags="love")), read) == (["a"], ["a", "b"], ["Persuasion"])


def test_a_damaged_saved_index_is_built_again(make_book, skus, monkeypatch):
    make_book("a", title="Emma")
    current.save_index(current.current_index())
    file = current._saved_file()
    file.write_bytes(file.read_bytes()[:-50])
    monkeypatch.setattr(current, "_index", index.Index())
    assert skus("emma") == ["a"]


def test_only_a_few_searches_wait_for_a_long_update(make_book, client, api, monkeypatch):
    make_book("a", title="Emma")
    monkeypatch.setattr(current, "_waiting", BoundedSemaphore(0))
    with current._updating:
        monkeypatch.setattr(current, "_update_began", -60)
        for refused in (client.get("/books/?q=emma"), api()("GET", "/books?q=emma")):
            assert (refused.status_code, refused["Retry-After"]) == (503, "5")
        assert client.get("/books/a/").status_code == 200
