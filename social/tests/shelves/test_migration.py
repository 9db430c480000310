"""Shelves that were stored before they had an audience."""

import pytest
from django.core.management import call_command
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from social.shelves import queries, services
from social.shelves.models import Entry

BEFORE = ("social", "0010_own_exports")


@pytest.fixture
def old(db):
    """The models of that time, with their tables."""
    call_command("migrate", *BEFORE, verbosity=0)
    yield MigrationLoader(connection).project_state(BEFORE).apps
    call_command("migrate", verbosity=0)


def test_what_was_private_stays_so_and_covers_later_books(ann, bob, make_member, make_book, old):
    books, cat = {sku: make_book(sku) for sku in "abcdefg"}, make_member("cat")

    def shelve(member, sku, audience, *names, **fields):
        entry = old.get_model("social", "Entry").objects.create(
            member_id=member.pk, book_id=books[sku].pk, audience=audience, **fields
        )
        entry.shelves.set(shelf(member, name) for name in names)

    def shelf(member, name):
        shelves = old.get_model("social", "Shelf").objects
        return shelves.get_or_create(member_id=member.pk, key=name, name=name)[0]

    shelf(ann, "empty")
    shelve(ann, "a", "only-me", "secret", "friends", "mixed", status="want-to-read")
    shelve(ann, "b", "followers", "friends", status="read", is_liked=True)
    shelve(ann, "c", "everyone", "mixed", status="read")
    shelve(bob, "a", "only-me", status="read")
    shelve(cat, "a", "only-me", status="read", offered_at=timezone.now())
    stored = list(old.get_model("social", "Entry").objects.values_list("pk", "audience"))

    call_command("migrate", verbosity=0)

    assert set(Entry.objects.values_list("pk", "audience")) == set(stored)
    assert dict(ann.shelves.values_list("name", "audience")) == {
        "empty": "only-me",
        "secret": "only-me",
        "friends": "followers",
        "mixed": "everyone",
    }
    assert queries.standard_audiences(ann) == {"want-to-read": "only-me", "liked": "followers"}
    assert queries.standard_audiences(bob) == {"all": "only-me"}
    assert queries.standard_audiences(cat) == {}
    assert services.mark_book(ann, books["d"], shelves=["secret"]).audience == "only-me"
    assert services.mark_book(ann, books["e"], status="want-to-read").audience == "only-me"
    assert services.mark_book(ann, books["f"], status="read").audience == "everyone"
    assert services.mark_book(bob, books["g"], status="read").audience == "only-me"
    services.set_shelf_audience(bob, "all", "everyone")
    assert bob.entries.get(book=books["a"]).audience == "only-me"
