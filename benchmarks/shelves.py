"""Whether a book's page slows down with its reviews, and the feed with the members followed."""

import random
from datetime import timedelta
from functools import partial

from django.utils import timezone

from accounts.models import Member
from benchmarks.harness import benchmark, median_seconds, row, seeded, table
from benchmarks.sites import browser, execute, execute_many, open_page, throwaway_site
from shop.catalogue.edits import Edit
from shop.catalogue.models import Book
from shop.catalogue.services import save_books
from social.feed.queries import feed_of
from social.graph.models import Follow
from social.reviews.models import ReviewLike
from social.shelves.models import Entry, Review

BOOKS_EACH = 15
FEW_FOLLOWED = 20


@benchmark(members=100, books=50, rounds=2)
@throwaway_site()
def shelves(members: int = 10_000, books: int = 2000, rounds: int = 15) -> None:
    """Times each page with little data and with much, in the same run."""
    people = fill(members, books)
    readers = [follower("few", people[:FEW_FOLLOWED]), follower("many", people[: members // 2])]
    execute(
        "ANALYZE TABLE social_entry, social_review, social_reviewlike, social_follow,"
        " accounts_member, shop_book"
    )
    guest, few, many = browser(), *map(browser, readers)
    older = [f"/feed/?before={feed_of(reader).next}" for reader in readers]
    pairs = {
        f"Book, guest: 4 and {members:,} reviews": [(guest, f"/books/{n}/") for n in (1, 0)],
        "Book, member": [(few, f"/books/{n}/") for n in (1, 0)],
        "Reviews, newest": [(few, f"/books/{n}/reviews/") for n in (1, 0)],
        "Reviews, most liked": [(few, f"/books/{n}/reviews/?sort=liked") for n in (1, 0)],
        f"Feed: {FEW_FOLLOWED} and {members // 2:,} followed": [(few, "/feed/"), (many, "/feed/")],
        "Feed, second page": [(few, older[0]), (many, older[1])],
        f"Shelves: 16 and {books:,} books": [(few, f"/people/m{n}/shelves/") for n in (9, 0)],
    }
    table("Median", "Little, ms", "Much, ms", "Ratio")
    for name, pair in pairs.items():
        little, much = (1000 * median_seconds(partial(open_page, *page), rounds) for page in pair)
        row(name, little, much, much / little)


def fill(members: int, book_count: int) -> list[int]:
    """Everyone reviews book 0, and four review book 1. Returns the members' ids."""
    chance, now = random.Random(seeded(0)), timezone.now().replace(tzinfo=None)
    save_books([Edit(str(n), {"title": f"Book {n}"}) for n in range(book_count)])
    Member.objects.bulk_create((Member(username=f"m{n}") for n in range(members)), 2000)
    books = list(Book.objects.order_by("pk").values_list("pk", flat=True))
    people = list(Member.objects.order_by("pk").values_list("pk", flat=True))
    rows = []
    for n, member in enumerate(people):
        others = chance.sample(books[2:], BOOKS_EACH) if n else books[2:]  # The first imported.
        for book in [*books[: 2 if n < 4 else 1], *others]:
            at = now - timedelta(days=chance.uniform(0, 1000) if n else 0)
            rows.append((member, book, chance.randint(1, 5), at, "read", False, "everyone"))
    execute_many(
        "INSERT INTO social_entry (member_id, book_id, rating, changed_at, status, is_liked,"
        " audience) VALUES (%s, %s, %s, %s, %s, %s, %s)",
        rows,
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
    return people


def follower(name: str, followed: list[int]) -> Member:
    member = Member.objects.create(username=name)
    Follow.objects.bulk_create((Follow(follower=member, followed_id=pk) for pk in followed), 2000)
    return member
