"""Whether a book's page slows down with its reviews, and the feed with those one follows.

python -m benchmarks.shelves

Each page is timed beside its small twin, in the same run.
"""

import random
from datetime import timedelta
from typing import Any

from django.db import connection
from django.test import Client
from django.utils import timezone

from benchmarks.site import throwaway_site
from benchmarks.timing import median_seconds

MEMBERS = 10_000
BOOKS = 2000
BOOKS_EACH = 15
FOLLOWED = {"few": 20, "many": 5000}
ROUNDS = 15


def fill() -> dict[str, Any]:
    """Everyone reviews book 0, and four review book 1. Gives the readers of the feed."""
    from accounts.models import Member
    from shop.models import Book
    from social.graph.models import Follow
    from social.reviews.models import ReviewLike
    from social.shelves.models import Entry, Review

    chance, now = random.Random(0), timezone.now()
    Book.objects.bulk_create(Book(sku=str(n), title=f"Book {n}") for n in range(BOOKS))
    Member.objects.bulk_create((Member(username=f"m{n}") for n in range(MEMBERS)), 2000)
    books = list(Book.objects.order_by("pk").values_list("pk", flat=True))
    people = list(Member.objects.order_by("pk").values_list("pk", flat=True))
    rows = []
    for n, member in enumerate(people):
        others = chance.sample(books[2:], BOOKS_EACH) if n else books[2:]  # The first imported.
        for book in [*books[: 2 if n < 4 else 1], *others]:
            at = now - timedelta(days=chance.uniform(0, 1000) if n else 0)
            rows.append((member, book, chance.randint(1, 5), at))
    with connection.cursor() as cursor:
        cursor.executemany(
            "INSERT INTO social_entry (member_id, book_id, rating, changed_at, status, is_liked,"
            " audience) VALUES (%s, %s, %s, %s, %s, %s, %s)",
            [(*row[:3], row[3].replace(tzinfo=None), "read", False, "everyone") for row in rows],
        )
    reviewed = Entry.objects.filter(book__in=books[:2]).values_list("pk", "book", "changed_at")
    text = "A fine book. " * 60
    Review.objects.bulk_create(
        (Review(entry_id=pk, book_id=book, written_at=at, text=text) for pk, book, at in reviewed),
        1000,
    )
    reviews = list(Review.objects.values_list("pk", flat=True))
    likes = (ReviewLike(review_id=chance.choice(reviews), member_id=pk) for pk in people)
    ReviewLike.objects.bulk_create(likes, 2000)
    readers = {name: Member.objects.create(username=name) for name in FOLLOWED}
    for name, count in FOLLOWED.items():
        follows = (Follow(follower=readers[name], followed_id=pk) for pk in people[:count])
        Follow.objects.bulk_create(follows, 2000)
    with connection.cursor() as cursor:
        cursor.execute(
            "ANALYZE TABLE social_entry, social_review, social_reviewlike, social_follow,"
            " accounts_member, shop_book"
        )
    return readers


def milliseconds(client: Client, page: str) -> float:
    def get() -> None:
        assert client.get(page).status_code == 200, page

    return 1000 * median_seconds(get, ROUNDS)


def measure() -> None:
    from social.feed.queries import feed_of

    readers = fill()
    guest, few, many = (Client(headers={"Host": "localhost"}) for _each in range(3))
    few.force_login(readers["few"])
    many.force_login(readers["many"])
    older = {name: f"/feed/?before={feed_of(reader).next}" for name, reader in readers.items()}
    liked = "reviews/?sort=liked"
    pairs = {
        "Book, guest: 4 and 10,000 reviews": [(guest, "/books/1/"), (guest, "/books/0/")],
        "Book, member": [(few, "/books/1/"), (few, "/books/0/")],
        "Reviews, newest": [(few, "/books/1/reviews/"), (few, "/books/0/reviews/")],
        "Reviews, most liked": [(few, f"/books/1/{liked}"), (few, f"/books/0/{liked}")],
        "Feed: 20 and 5,000 followed": [(few, "/feed/"), (many, "/feed/")],
        "Feed, second page": [(few, older["few"]), (many, older["many"])],
        "Shelves: 16 and 2,000 books": [(few, f"/people/m{n}/shelves/") for n in (9, 0)],
    }
    for name, pair in pairs.items():
        small, large = (milliseconds(*each) for each in pair)
        print(f"{name:36} {small:6.1f} ms {large:7.1f} ms {large / small:5.1f} times")


if __name__ == "__main__":
    with throwaway_site():
        measure()
