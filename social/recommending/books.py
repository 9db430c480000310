"""The lists that pages, the API and `recommend` show."""

from dataclasses import dataclass

import numpy as np

from accounts.models import Member
from core.db import atomic_write
from shop.catalogue.models import Book
from social.recommending import ranking, store, unlearned
from social.recommending.friends import books_of_friends
from social.recommending.history import history_of
from social.recommending.model import NONE
from social.recommending.models import DismissedBook
from social.recommending.ranking import Pick
from social.recommending.reasons import reasons_for
from social.recommending.rows import positions

LONGEST = 500
MOST_UNLEARNED = 2
# For books that were withdrawn since the refresh.
SPARE = 3


@dataclass(frozen=True)
class Suggestion:
    book: Book
    reason: str


def books_for(member: Member, limit: int) -> list[Suggestion]:
    """A shorter list is the beginning of a longer one."""
    limit = min(limit, LONGEST)
    model, history, friends = store.current(), history_of(member), books_of_friends(member)
    new = unlearned.by_their_authors(model, history)
    learned = ranking.picks(model, history, friends, limit + SPARE) if model else []
    picks = [*new[:MOST_UNLEARNED], *learned, *new[MOST_UNLEARNED:]]
    if len(picks) < limit:
        picks += (Pick(book, "friends") for book in friends if book not in history.known)
        picks += unlearned.most_viewed(history, limit)
    first: dict[int, Pick] = {}
    for pick in picks:
        first.setdefault(pick.book, pick)
    books = Book.objects.in_order(list(first)[: limit + SPARE])[:limit]
    reasons = reasons_for([first[book.pk] for book in books], history, friends)
    return [Suggestion(*pair) for pair in zip(books, reasons, strict=True)]


def also_liked(book: Book, limit: int) -> list[Book]:
    return Book.objects.in_order(also_liked_ids(book))[:limit]


def also_liked_ids(book: Book) -> list[int]:
    """Some may have been unlisted since."""
    if (model := store.current()) is None:
        return []
    place = positions(model.catalogue.ids, np.array([book.pk]))
    others = model.likings.also_liked.take(place[place != NONE]).column
    ids: list[int] = model.catalogue.ids[others].tolist()
    return ids


@atomic_write
def dismiss(member: Member, book: Book) -> None:
    DismissedBook.objects.get_or_create(member=member, book=book)
