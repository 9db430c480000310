"""What one stranger can do to the figures that everyone sees."""

import pytest
from django.test import Client
from django.utils import timezone

from analytics import tasks
from analytics.counters import queries, services, taste
from analytics.ranking.queries import day_ranking
from analytics.ranking.services import update_popularity
from core.redis.client import redis

FIREFOX = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/{}.0"
HANDFUL = 5


def browser(number, address="192.0.2.1", member=None):
    client = Client(REMOTE_ADDR=address, HTTP_USER_AGENT=FIREFOX.format(number))
    if member:
        client.force_login(member)
    return client


def views():
    return {place.book.sku: place.views for place in day_ranking(5).places}


def missed():
    tasks.flush_views()
    return queries.missed_searches(timezone.localdate(), timezone.localdate(), 1000)


@pytest.mark.parametrize("address", ["192.0.2.1", "2001:db8::{:x}"])
def test_one_network_counts_as_a_handful_whatever_its_browsers(make_book, address):
    pushed, _liked = make_book("pushed"), make_book("liked")
    for number in range(4 * HANDFUL):
        browser(number, address.format(number)).get("/books/pushed/")
    assert redis().scard(services.VIEWED.name(timezone.localdate())) == 2 * HANDFUL
    for number in range(6):
        browser(1, f"198.51.100.{number}").get("/books/liked/")
    assert list(views().items()) == [("liked", 6), ("pushed", HANDFUL)]
    tasks.flush_views()
    update_popularity()
    pushed.refresh_from_db()
    assert pushed.popularity == HANDFUL


def test_unconfirmed_accounts_share_that_handful_and_keep_their_own_taste(
    make_book, make_member, api
):
    book = make_book("a")
    accounts = [make_member(f"new{number}", is_confirmed=False) for number in range(12)]
    for account in accounts[:6]:
        api(account)("POST", "/books/a/views")
    for account in accounts[6:]:
        browser(1, "127.0.0.1", account).get("/books/a/")
    assert views() == {"a": HANDFUL}
    assert taste.recently_viewed(accounts[-1].pk) == [book.pk]


def test_confirmed_members_behind_one_address_each_count(make_book, make_member):
    make_book("a")
    for number in range(8):
        browser(number).get("/books/a/")
        browser(1, member=make_member(f"pupil{number}")).get("/books/a/")
    assert views() == {"a": HANDFUL + 8}


def test_one_network_cannot_fill_or_lead_the_searches_report(db):
    for number in range(20):
        browser(number).get("/books/", {"q": "buy pills"})
    for number in range(80):
        browser(number).get("/books/", {"q": f"junk {number}"})
    for address in ("198.51.100.1", "198.51.100.2"):
        browser(1, address).get("/books/", {"q": "wanted"})
    found = missed()
    assert [(search.text, search.unique) for search in found[:2]] == [
        ("wanted", 2),
        ("buy pills", 1),
    ]
    assert len(found) == 1 + services.MAX_SEARCHES_PER_NETWORK
