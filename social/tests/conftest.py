from decimal import Decimal

import pytest
from django.test import Client

from accounts.models import Member
from social.graph.services import follow_member
from social.reviews.services import write_review
from social.shelves.services import change_entry


@pytest.fixture
def network(db):
    """network("a>b b>c") makes the members and follows, and gives the members by name."""

    def build(follows):
        people = {}
        for pair in follows.split():
            for name in pair.split(">"):
                people[name] = Member.objects.get_or_create(username=name)[0]
            follow_member(*(people[name] for name in pair.split(">")))
        return people

    return build


@pytest.fixture
def book(make_book):
    return make_book("a", title="Middlemarch")


@pytest.fixture
def browser_of(db):
    def browser(member=None):
        client = Client()
        if member:
            client.force_login(member)
        return client

    return browser


@pytest.fixture
def review(bob, book):
    change_entry(bob, book, status="read", rating=Decimal(4), shelves=["Comforts"])
    return write_review(bob, book, "Worth every page.")
