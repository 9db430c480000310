"""Autocomplete learns which book is opened after a search."""

import pytest
from django.test import Client

from shop.search.models import Choice
from shop.search.tasks import update_suggestions


@pytest.fixture
def opens(books):
    def run(text, sku, *members, **options):
        for member in members:
            client = Client(enforce_csrf_checks=True, **options)
            if member:
                client.force_login(member)
            assert client.post("/suggestions/opened/", {"q": text, "sku": sku}).status_code == 204
        update_suggestions()

    return run


@pytest.mark.main_flow
def test_a_book_that_three_people_open_comes_first_for_ninety_days(
    opens, crowd, suggested, days_pass
):
    opens("the ho", "hound", *crowd[:2], crowd[0])
    assert suggested("the ho")[0] == "The Hobbit"
    opens("The Ho", "hound", crowd[2])
    assert suggested("the ho")[0] == "The Hound of the Baskervilles"
    assert "ho" not in str(list(Choice.objects.values_list()))
    days_pass(91)
    update_suggestions()
    assert suggested("the ho")[0] == "The Hobbit"
    days_pass(30)
    update_suggestions()
    assert not Choice.objects.exists()


def test_it_also_counts_for_the_start_of_a_popular_search(
    opens, make_book, search, crowd, suggested
):
    make_book("hobbit2", title="The Hobbit Companion")
    search("hobbit", *crowd[:3])
    opens("hobbit", "hobbit2", *crowd[:3])
    assert suggested("hob", source="catalogue")[0] == "The Hobbit Companion"


def test_one_network_another_site_and_an_unrelated_book_teach_nothing(opens, crowd, suggested):
    for number in range(8):
        opens("the ho", "hound", None, REMOTE_ADDR=f"10.0.{number}.1")
    opens("the ho", "hound", *crowd, headers={"Sec-Fetch-Site": "cross-site"})
    opens("the ho", "eyre", *crowd)
    opens("the ho", "no such book", *crowd[:1])
    assert suggested("the ho")[0] == "The Hobbit"
    assert [len(choice.searchers) for choice in Choice.objects.all()] == [1]


def test_opening_a_book_is_no_error_without_redis(books, client, stop_redis):
    stop_redis()
    assert client.post("/suggestions/opened/", {"q": "ho", "sku": "hound"}).status_code == 204
