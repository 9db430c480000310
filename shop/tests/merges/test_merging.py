from datetime import timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from analytics.counters import queries as counts
from analytics.counters import tallies
from analytics.counters.models import DailyViews
from analytics.counters.services import count_view, save_recent_views
from analytics.ranking.queries import day_ranking
from core.errors import Conflict
from messenger.subscriptions.services import subscribe
from shop.cart.cart import Cart
from shop.catalogue.models import Author, Book, Edition
from shop.catalogue.services import delete_books, rename_label
from shop.merges.queries import likely_duplicates
from shop.merges.services import merge_books, split_off
from shop.tests.editions import printed, stock
from social.reviews.services import like_review, write_review
from social.shelves.models import Entry, Review
from social.shelves.services import mark_book, set_shelf_audience


@pytest.fixture
def hb(make_book):
    return make_book("hb", title="Kim", tags="india", format="hardback")


@pytest.fixture
def pb(make_manuscript):
    details = {"tags": "spies", "description": "A road.", "format": "paperback"}
    return make_manuscript("pb", title="Kim (paperback)", **details).book


def split(sku):
    return split_off(Edition.objects.get(sku=sku))


def reviews(api, sku):
    return sorted(item["text"] for item in api()("GET", f"/books/{sku}/reviews").json()["items"])


@pytest.mark.main_flow
def test_a_merge_keeps_everything_and_a_split_gives_it_back(
    hb, pb, ann, bob, api, client, make_order, buy_ebook, drift
):
    write_review(ann, hb, "Of the hardback.")
    write_review(bob, pb, "Of the paperback.")
    subscribe(bob, pb)
    buy_ebook(bob, pb)
    order, call = make_order({pb: 1}), api(bob)
    call("PUT", "/books/pb/place", {"chapter": 2, "paragraph": 3})
    Cart.of_member(ann).add(printed(pb))
    before = [
        api()("GET", path).json() for path in ("/books", "/books?tags=spies", "/books?q=paperback")
    ]

    merge_books(hb, [pb])
    merge_books(hb, [pb])
    (item,) = api()("GET", "/books?tags=spies").json()["items"]
    assert (item["sku"], item["tags"], item["description"]) == ("hb", ["india", "spies"], "A road.")
    assert [edition["sku"] for edition in item["editions"]] == ["hb", "pb", "pb-ebook"]
    assert reviews(api, "hb") == reviews(api, "pb") == ["Of the hardback.", "Of the paperback."]
    for sku in ("hb", "pb"):
        assert call("GET", f"/books/{sku}/place").json()["paragraph"] == 3
        assert call("GET", f"/library/{sku}/download").status_code == 200
        assert all(
            client.get(f"/books/{sku}/{page}").status_code == 200
            for page in ("", "read/1/", "reviews/")
        )
    assert (order.lines.get().book, bob.subscriptions.get().book, stock("pb")) == (hb, hb, 4)
    assert [line.edition.sku for line in Cart.of_member(ann).lines()] == ["pb"] and drift() == []
    later = make_order({Edition.objects.get(sku="pb"): 1})

    assert split("pb") == pb
    for edition in before[0]["items"][1], before[1]["items"][0], before[2]["items"][0]:
        edition["stock"] = edition["editions"][0]["stock"] = 3
    assert [
        api()("GET", path).json() for path in ("/books", "/books?tags=spies", "/books?q=paperback")
    ] == before
    assert (reviews(api, "hb"), reviews(api, "pb")) == (["Of the hardback."], ["Of the paperback."])
    assert call("GET", "/books/pb/chapters/2").status_code == 200 and later.lines.get().book == pb
    assert call("GET", "/library/hb/download").status_code == 404 and drift() == []


def test_a_member_who_had_both_loses_nothing_and_shows_no_more(hb, pb, ann, bob, api):
    like_review(bob, write_review(ann, pb, "Second."))
    mark_book(ann, pb, status="read", rating=Decimal(4), shelves=["Secret"], audience="only-me")
    write_review(ann, hb, "First.")
    mark_book(ann, hb, status="want-to-read", shelves=["Open"])
    merge_books(hb, [pb])
    entry = Entry.objects.get()
    assert (entry.book, entry.status, entry.rating, entry.audience) == (hb, "read", 4, "only-me")
    assert (entry.shelves.count(), entry.review.text, entry.review.likes.count()) == (
        2,
        "First.\n\nSecond.",
        1,
    )
    assert reviews(api, "hb") == []
    split("pb")
    assert set(Review.objects.values_list("book__sku", "entry__book__sku", "text")) == {
        ("hb", "hb", "First."),
        ("pb", "pb", "Second."),
    }


def test_views_are_added_up_and_parted(hb, pb):
    today = timezone.localdate()
    DailyViews.objects.create(day=today - timedelta(9), book=pb, views=7)
    for book, viewer in (hb, "g1"), (pb, "g2"), (pb, "g3"):
        count_view(book, viewer)

    def views():
        save_recent_views()
        tallies.flush()
        ranked = {place.book.sku: place.views for place in day_ranking(9).places}
        assert ranked == {top.subject.sku: top.unique for top in counts.top_books(today, today)}
        return sorted(DailyViews.objects.values_list("book__sku", "views")), ranked

    merge_books(hb, [pb])
    assert views() == ([("hb", 3), ("hb", 7)], {"hb": 3})
    split("pb")
    assert views() == ([("hb", 1), ("pb", 2), ("pb", 7)], {"hb": 1, "pb": 2})


def test_what_would_lose_text_or_publish_it_is_refused(hb, pb, make_manuscript, make_book):
    with pytest.raises(Conflict, match="one e-book"):
        merge_books(pb, [make_manuscript("other").book])
    with pytest.raises(Conflict, match="listed"):
        merge_books(hb, [make_book("hidden", is_listed=False)])


def test_merges_of_merges_come_apart_in_any_order(hb, pb, make_book, ann, api):
    write_review(ann, pb, "Good.")
    merge_books(hb, [pb])
    merge_books(make_book("c"), [hb])
    assert reviews(api, "pb") == ["Good."] and api()("GET", "/books").json()["count"] == 1
    split("pb")
    split("hb")
    assert [reviews(api, sku) for sku in ("c", "hb", "pb")] == [[], [], ["Good."]]
    assert [book.has_chapters for book in Book.objects.order_by("sku")] == [False, False, True]


def test_a_merged_book_follows_a_rename_and_a_deletion(hb, make_book):
    merge_books(hb, [make_book("pb", authors="Other")])
    rename_label(Author.objects.get(name="Other"), "Another")
    assert dict(Book.objects.values_list("sku", "byline")) == {"hb": "A. Writer", "pb": "Another"}
    delete_books([hb.pk])
    assert not (Book.objects.exists() or Author.objects.exists())


def test_any_edition_can_become_a_book(hb, add_edition, api):
    add_edition(hb, "tote")
    assert split("tote").sku == "tote" and api()("GET", "/books?tags=india").json()["count"] == 2
    with pytest.raises(Conflict, match="own SKU"):
        split("hb")


def test_proposals(make_book):
    same = [
        make_book(f"s{n}", title=title)
        for n, title in enumerate(
            [
                "The Salt Orchard",
                "SALT ORCHARD, THE",
                "Salt Orchard (signed)",
                "The Salt Orchard: Paperback",
            ]
        )
    ]
    make_book("other-author", title="The Salt Orchard", authors="B. Other")
    for volume in (1, 2):
        make_book(f"v{volume}", title=f"Tides (Tides, #{volume})", series_position=Decimal(volume))
    by_isbn = [make_book(sku, isbn="9780306406157") for sku in "xy"]
    assert likely_duplicates() == [[book.pk for book in books] for books in (same, by_isbn)]


def test_the_admin_proposes_merges_and_splits(hb, pb, staff_client):
    path = f"/admin/shop/merge/books/?books={hb.pk},{pb.pk}"
    assert path in staff_client.get("/admin/shop/merge/").text
    chosen = {"action": "merge", "_selected_action": [pb.pk, hb.pk]}
    assert staff_client.post("/admin/shop/book/", chosen).url == path
    for _ in range(2):
        staff_client.post(path, {"keep": hb.pk, "book": [hb.pk, pb.pk]})
    assert "Kim (paperback)" not in staff_client.get("/admin/shop/book/").text
    path = f"/admin/shop/merge/split/{Edition.objects.get(sku='pb').pk}/"
    assert path in staff_client.get("/admin/shop/merge/").text
    for _ in range(2):
        staff_client.post(path, {"book": hb.pk})
    assert Book.objects.listed().count() == 2 and likely_duplicates() == []


def test_a_split_gives_each_entry_its_marks_back(hb, pb, ann):
    mark_book(ann, hb, status="want-to-read", rating=Decimal(5), shelves=["Gifts"])
    mark_book(ann, pb, status="read", rating=Decimal(1), is_liked=True)
    merge_books(hb, [pb])
    mark_book(ann, hb, rating=Decimal(3))
    set_shelf_audience(ann, "want-to-read", "only-me")
    split("pb")
    columns = "book__sku", "status", "rating", "is_liked", "shelves__name", "audience"
    assert sorted(Entry.objects.values_list(*columns)) == [
        ("hb", "want-to-read", 3, False, "Gifts", "only-me"),
        ("pb", "read", 1, True, None, "everyone"),
    ]


def test_a_review_finds_its_book_after_a_merge_of_three(hb, pb, make_book, ann):
    mark_book(ann, hb, status="read")
    write_review(ann, pb, "About pb.")
    merge_books(make_book("kept"), [hb, pb])
    split("hb")
    split("pb")
    assert sorted(Entry.objects.values_list("book__sku", flat=True)) == ["hb", "pb"]
    assert list(Review.objects.values_list("book__sku", "text")) == [("pb", "About pb.")]
