from decimal import Decimal

import pytest

from accounts.models import Member
from social.graph.services import block_member, follow_member
from social.reviews.queries import Rating, rating_of
from social.reviews.services import like_review, write_review
from social.shelves import services

EVERYONE = {"guest", "stranger", "follower", "bob"}


@pytest.mark.parametrize(
    ("audience", "account", "seen_by"),
    [
        ("everyone", {}, EVERYONE),
        ("followers", {}, {"follower", "bob"}),
        ("only-me", {}, {"bob"}),
        ("everyone", {"is_private": True}, {"follower", "bob"}),
        ("everyone", {"is_active": False}, set()),
    ],
)
def test_every_page_and_route_agrees_on_who_sees_an_entry(
    bob, book, review, make_member, browser_of, api, audience, account, seen_by
):
    names = ["stranger", "follower", "followed", "blocked", "blocker"]
    people = {name: make_member(name) for name in names}
    for name in ("follower", "blocked", "blocker"):
        follow_member(people[name], bob)
    follow_member(bob, people["followed"])
    block_member(bob, people["blocked"])
    block_member(people["blocker"], bob)
    services.change_entry(bob, book, audience=audience)
    Member.objects.filter(pk=bob.pk).update(**account)
    shelf = bob.shelves.get().pk

    for name, viewer in {**people, "guest": None, "bob": bob}.items():
        get, call = browser_of(viewer).get, api(viewer)
        listed = call("GET", "/books/a/reviews").json()
        signs = {
            "review": "Worth every" in get("/books/a/").text,
            "average": "1 rating" in get("/books/a/").text,
            "count": "1 review" in get("/books/a/reviews/").text,
            "own page": get(review.get_absolute_url()).status_code == 200,
            "shelves": "Middlemarch" in get("/people/bob/shelves/").text,
            "profile": "Middlemarch" in get("/people/bob/").text,
            "shelf name": "Comforts" in get("/people/bob/shelves/").text,
            "shelf": get(f"/people/bob/shelves/?shelf={shelf}").status_code == 200,
            **{f"api {key}": bool(listed.get(key)) for key in ("average", "count", "items")},
            "api books": "Middlemarch" in call("GET", "/people/bob/books").text,
            "api shelves": '"count": 1' in call("GET", "/people/bob/shelves").text,
            "api likers": call("GET", f"/reviews/{review.pk}/likes").status_code == 200,
        }
        if viewer and viewer != bob:
            signs["like"] = call("PUT", f"/reviews/{review.pk}/like").status_code == 204
            signs["report"] = get(f"/reviews/{review.pk}/report/").status_code == 200
        is_seen = name.replace("followed", "stranger") in seen_by
        assert signs == dict.fromkeys(signs, is_seen), name
        if viewer:
            in_feed = {"Worth every" in page.text for page in (get("/feed/"), call("GET", "/feed"))}
            assert in_feed == {is_seen and name == "follower"}, name


def test_a_hidden_rating_does_not_move_the_average(ann, book, review, make_member):
    services.change_entry(ann, book, rating=Decimal("3.5"))
    cat = make_member("cat")
    services.change_entry(cat, book, rating=Decimal(1), audience="only-me")
    assert rating_of(book, ann) == Rating(Decimal("3.75"), 2)
    assert rating_of(book, cat) == Rating(Decimal("2.83"), 3)


def test_likers_and_their_count_leave_out_the_private_and_the_blocked(
    ann, bob, review, make_member, api
):
    shy, foe = make_member("shy", is_private=True), make_member("foe")
    for liker in (shy, foe):
        like_review(liker, review)
    block_member(foe, ann)
    for viewer, names in [(None, {"foe"}), (ann, set()), (bob, {"shy", "foe"})]:
        likers = api(viewer)("GET", f"/reviews/{review.pk}/likes").json()["items"]
        assert {liker["username"] for liker in likers} == names
        assert api(viewer)("GET", f"/reviews/{review.pk}").json()["likes"] == len(names)


def test_staff_find_only_public_reviews_in_the_admin(bob, book, review, staff_client):
    assert "Worth every" in staff_client.get("/admin/social/review/").text
    services.change_entry(bob, book, audience="followers")
    assert "Worth every" not in staff_client.get("/admin/social/review/").text


def test_deleting_a_member_names_none_of_their_books_or_shelves(bob, book, review, staff_client):
    services.change_entry(bob, book, audience="only-me")
    page = staff_client.get(f"/admin/accounts/member/{bob.pk}/delete/").text
    assert "Shelved books: 1" in page
    assert "Middlemarch" not in page and "Comforts" not in page


def test_deleting_a_book_warns_of_what_members_would_lose(book, review, staff_client):
    page = staff_client.get(f"/admin/shop/book/{book.pk}/delete/").text
    assert "Places on members’ shelves: 1" in page and "Members’ reviews: 1" in page


def test_the_admin_lists_the_latest_reviews_and_finds_the_others(
    make_book, ann, staff_client, monkeypatch
):
    monkeypatch.setattr("social.reviews.admin.LATEST", 1)
    for sku, text in (("old", "Written first"), ("new", "Written second")):
        write_review(ann, make_book(sku), text)
    listed = staff_client.get("/admin/social/review/").text
    assert "Written second" in listed and "Written first" not in listed
    assert "Written first" in staff_client.get("/admin/social/review/?q=first").text
