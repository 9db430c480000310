from dataclasses import replace
from decimal import Decimal

import numpy as np
import pytest

from messenger.conversations.services import send_message
from social.graph.services import block_member, follow_member, strengthen_follow
from social.recommendations import ranking, store
from social.recommendations.books import also_liked
from social.recommendations.services import dismiss_book
from social.recommendations.training import refresh_model
from social.shelves.models import Audience, Entry, Status

BROWSER = {"User-Agent": "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"}


def first(lists):
    return next(iter(lists.items()))


@pytest.mark.main_flow
def test_a_like_counts_at_once_and_is_the_reason(shop, ann, like, listed):
    refresh_model()
    assert first(listed(ann))[0] in ("moor", "fell")
    assert first(listed(ann))[1] == "A favourite of readers here"
    like(ann, shop["tide"])
    assert first(listed(ann))[0] == "reef"
    assert "tide" not in listed(ann)


def test_what_readers_liked_together_is_named_where_nothing_else_joins_two_books(
    shop, ann, bob, make_member, like, listed
):
    for member in (bob, make_member("cy")):
        like(member, shop["oven"], shop["tide"])
    refresh_model()
    like(ann, shop["oven"])
    assert first(listed(ann)) == ("tide", "Because you liked Oven")


def test_a_newcomer_gets_something_sensible_after_one_click(shop, ann, client, listed):
    refresh_model()
    client.force_login(ann)
    client.get("/books/tide/", headers=BROWSER)
    sku, reason = first(listed(ann))
    assert sku == "reef"
    assert reason in ("Because you looked at Tide", "For your interest in sea")


def test_a_book_that_nobody_has_liked_is_found_by_series_author_and_tag(
    shop, ann, make_book, like, listed
):
    one = make_book("one", title="One", authors="Ada", series="Saga", series_position=1, tags="x")
    make_book("two", authors="Ada", series="Saga", series_position=2)
    make_book("other", authors="Ada")
    make_book("tagged", authors="Zed", tags="x")
    refresh_model()
    like(ann, one, rating=Decimal(5))
    assert list(listed(ann, 3).items()) == [
        ("two", "Because you rated One highly, in the same series"),
        ("other", "Because you rated One highly, by the same author"),
        ("tagged", "For your interest in x"),
    ]


@pytest.mark.parametrize("is_refreshed", [True, False])
def test_a_book_newer_than_the_model_is_suggested_and_suggests(
    shop, ann, bob, make_book, like, listed, is_refreshed
):
    if is_refreshed:
        refresh_model()
    new = make_book("new", title="New", authors="Author of oven")
    like(ann, shop["oven"], status=Status.WANTED)
    like(bob, new)
    assert first(listed(ann)) == ("new", "Because you want to read Oven, by the same author")
    assert first(listed(bob)) == ("oven", "Because you liked New, by the same author")
    assert len(listed(ann)) == 5


def test_what_is_bought_disliked_dismissed_or_withdrawn_is_left_out(
    shop, ann, like, make_order, listed
):
    refresh_model()
    make_order({shop["tide"]: 1}, member=ann)
    like(ann, shop["moor"], rating=Decimal(1), status=Status.READ)
    dismiss_book(ann, shop["oven"])
    dismiss_book(ann, shop["oven"])
    assert list(listed(ann)) == ["reef", "fell"]
    assert listed(ann)["fell"] == "A favourite of readers here"
    type(shop["reef"]).objects.filter(sku="reef").update(is_listed=False)
    assert list(listed(ann)) == ["fell"]


def test_one_author_takes_at_most_four_of_ten(ann, make_book, like, listed):
    books = [make_book(f"a{number}", authors="Ada") for number in range(9)]
    for number in range(8):
        make_book(f"z{number}", authors=f"Zed {number}")
    refresh_model()
    like(ann, books[0])
    assert "".join(sku[0] for sku in listed(ann, 14)) == "aaaazzzzzzaaaa"


def test_friends_are_named_only_for_what_they_share(
    shop, ann, bob, make_member, like, make_order, listed
):
    cy, dee, eve = (make_member(name) for name in ("cy", "dee", "eve"))
    for friend in (bob, cy, dee, eve):
        follow_member(ann, friend)
    strengthen_follow(ann, bob)
    like(dee, shop["oven"], is_liked=True, audience=Audience.ONLY_ME)
    make_order({shop["oven"]: 1}, member=eve)
    refresh_model()
    assert list(listed(ann).items())[-1] == ("oven", "From our shelves")
    like(bob, shop["oven"], is_liked=True, audience=Audience.FOLLOWERS)
    like(cy, shop["oven"])
    assert first(listed(ann)) == ("oven", "Liked by Bob and 1 other")
    block_member(bob, ann)
    assert listed(ann)["oven"] == "Liked by cy"


def test_readers_also_liked_needs_two_readers_who_say_so_in_public(shop, make_member, like):
    pair = shop["tide"], shop["oven"]
    like(make_member("alone"), *pair)
    like(make_member("quiet", is_private=True), *pair)
    like(make_member("gone", is_active=False), *pair)
    like(make_member("shy"), *pair, is_liked=True, audience=Audience.FOLLOWERS)
    refresh_model()
    assert also_liked(shop["tide"], 6) == [shop["reef"]]
    Entry.objects.update(audience=Audience.EVERYONE)
    refresh_model()
    assert also_liked(shop["tide"], 6) == [shop["reef"], shop["oven"]]


def test_lists_are_served_while_redis_is_away(shop, ann, bob, like, listed, stop_redis):
    follow_member(ann, bob)
    like(bob, shop["oven"])
    refresh_model()
    before = listed(ann)
    stop_redis()
    assert listed(ann) == before
    assert before["oven"] == "Liked by Bob"


def test_nothing_that_others_do_in_private_changes_a_list(
    shop, ann, bob, make_member, like, make_order, client, listed
):
    cy, quiet = make_member("cy"), make_member("quiet", is_private=True)
    for pair in (ann, bob), (ann, cy), (bob, ann), (bob, cy), (ann, quiet):
        follow_member(*pair)
    like(ann, shop["tide"])
    like(cy, shop["moor"])
    refresh_model()
    before = list(listed(ann).items())
    like(bob, shop["tide"], shop["oven"], is_liked=True, audience=Audience.ONLY_ME)
    like(quiet, shop["tide"], shop["oven"])
    make_order({shop["fell"]: 1, shop["oven"]: 1}, member=cy)
    client.force_login(bob)
    client.get("/books/fell/", headers=BROWSER)
    send_message(sender=bob, recipient=cy, text="Read this.", key="1", book_sku="oven")
    dismiss_book(bob, shop["reef"])
    refresh_model()
    assert list(listed(ann).items()) == before


def test_a_tag_is_named_only_if_the_member_shows_an_interest_in_it(ann, make_book, like, listed):
    like(ann, make_book("mine", authors="Me", tags="sea"))
    for sku, tags in {"a": "sea", "b": "sea", "c": "food", "untagged": ""}.items():
        make_book(sku, authors=f"Author {sku}", tags=tags)
    refresh_model()
    tags_count_against = np.where(ranking.SOURCES == "tags", -1.0, 0)
    store.save_model(replace(store.current_model(), blend=tags_count_against))
    assert listed(ann)["c"] == listed(ann)["untagged"] == "From our shelves"


def test_a_shorter_list_is_the_start_of_a_longer_one(shop, ann, like, listed, monkeypatch):
    monkeypatch.setattr(ranking, "FROM_BEST", 1)
    monkeypatch.setattr(ranking, "PER_TAG", 0)
    like(ann, shop["oven"])
    refresh_model()
    whole = list(listed(ann).items())
    assert [reason for _sku, reason in whole] == ["A favourite of readers here"] * 4
    assert all(list(listed(ann, n).items()) == whole[:n] for n in (1, 2, 3))


def test_an_entry_without_a_verdict_does_not_silence_an_order(
    ann, make_book, make_order, like, listed
):
    one = make_book("one", title="One")
    make_book("two")
    make_order({one: 1}, member=ann)
    like(ann, one, audience=Audience.ONLY_ME)
    assert listed(ann) == {"two": "Because you ordered One, by the same author"}


def test_an_authors_drafts_take_no_places(shop, ann, make_book, like, listed):
    like(ann, shop["oven"])
    for number in range(8):
        make_book(f"draft{number}", authors="Author of oven", is_listed=False)
    assert len(listed(ann, 4)) == 4


def test_a_rating_is_not_called_a_like_and_no_other_edition_is_suggested(
    ann, bob, make_book, like, listed
):
    kim = make_book("kim", title="Kim", authors="Kipling")
    make_book("again", title="Kim (paperback)", authors="Kipling")
    like(ann, kim)
    like(bob, make_book("emma", title="Emma", authors="Austen"), rating=Decimal(5))
    follow_member(ann, bob)
    assert listed(ann) == {"emma": "Rated highly by Bob"}
