from datetime import date
from decimal import Decimal

import pytest

from social.reviews.services import write_review
from social.shelves import export
from social.shelves.services import change_entry

HEADER = "sku,title,status,audience\n"


def library_of(member):
    """Without the time of each change, of which an import keeps the day."""
    return sorted([*row[:-1], row[-1].date()] for row in export.export_rows(member))


@pytest.fixture
def exported(client, bob, make_book):
    """Two of the books differ only in their SKU, and have no author."""
    change_entry(bob, make_book("a", title="Tales", authors=""), is_liked=True)
    change_entry(
        bob, make_book("b", title="Tales", authors=""), status="reading", audience="only-me"
    )
    change_entry(
        bob,
        emma := make_book("c", title="=Emma"),
        status="want-to-read",
        rating=Decimal("3.75"),
        finished_on=date(2021, 3, 2),
        shelves=["read", 'Tea; "cake"', "Old, good"],
        audience="followers",
    )
    write_review(bob, emma, "- Use <b> &amp; ||so||\n\nAgain", has_spoilers=True)
    client.force_login(bob)
    return client.get("/shelves/export.csv").getvalue()


def test_an_export_comes_back_whole_and_doubles_nothing(exported, import_library, ann, bob):
    job = import_library(exported)
    assert (job.shelved, job.warnings) == (3, [])
    assert library_of(ann) == library_of(bob)
    assert import_library(exported, member=bob).unchanged == 3


def test_the_narrower_audience_holds(exported, import_library, ann):
    import_library(exported, audience="followers")
    audiences = dict(ann.entries.values_list("book__sku", "audience"))
    assert audiences == {"a": "followers", "b": "only-me", "c": "followers"}


def test_a_row_whose_audience_is_lost_is_skipped(import_library, make_book):
    make_book("a", title="Tales")
    job = import_library(f"{HEADER}a,Tales,read\na,Tales,read,only-me")
    assert (job.skipped, job.shelved) == (1, 1)


def test_another_shops_sku_does_not_name_a_book_here(import_library, make_book, ann):
    make_book("a", title="Tales")
    assert import_library(f"{HEADER}a,Emma,read,everyone").waiting == 1
    assert not ann.entries.exists()
