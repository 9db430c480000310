"""The lists of books that pages, the API and the `recommend` command show."""

from dataclasses import dataclass

import numpy as np
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from accounts.models import Member
from core import db
from core.batches import grouped
from shop.catalogue.models import Book, Tag
from shop.merges.queries import is_same_work
from social.recommendations.history import (
    History,
    Interaction,
    Readers,
    books_of_friends,
    history_of,
)
from social.recommendations.ranking import Pick, rank_books
from social.recommendations.store import NONE, Model, current_model, positions

MAX_LIST = 500
MAX_NEW_FIRST = 2  # So many books that are newer than the model may lead the list.
SPARE = 3  # Extra picks, in case some were unlisted since the model was trained.
LATEST_SEEDS = 50
ABOUT_A_BOOK = ("readers", "author", "series")

# Raw SQL, because it runs for every list that the book_speed benchmark times.
BY_THEIR_AUTHORS = """
    SELECT other.book_id, seed.book_id FROM shop_credit seed
    JOIN shop_credit other ON other.author_id = seed.author_id AND other.position = 0
    JOIN shop_book book ON book.id = other.book_id AND book.is_listed
    WHERE seed.book_id IN ({seeds}) AND seed.position = 0 AND other.book_id > %s
    ORDER BY other.book_id DESC LIMIT 200"""
WITH_ONE_AUTHOR = """
    SELECT own.book_id, book.id, book.title, book.series_position FROM shop_credit own
    JOIN shop_credit other ON other.author_id = own.author_id AND other.position = 0
    JOIN shop_book book ON book.id = other.book_id
    WHERE own.book_id IN ({books}) AND own.position = 0 AND other.book_id IN ({known})"""


@dataclass(frozen=True)
class SuggestedBook:
    book: Book
    reason: str


def books_for(member: Member, limit: int) -> list[SuggestedBook]:
    """A shorter list is the beginning of a longer one."""
    limit = min(limit, MAX_LIST)
    model, history, friends = current_model(), history_of(member), books_of_friends(member)
    new = _new_by_same_authors(model, history)
    learned = rank_books(model, history, friends, limit + SPARE) if model else []
    picks = [*new[:MAX_NEW_FIRST], *learned, *new[MAX_NEW_FIRST:]]
    if len(picks) < limit:
        picks += (Pick(book, "friends") for book in friends if book not in history.known)
        popular = Book.objects.listed().order_by("-popularity", "-pk").values_list("pk", flat=True)
        popular = popular[: limit + len(history.known)]
        picks += (Pick(book, "catalogue") for book in popular if book not in history.known)
    first: dict[int, Pick] = {}
    for pick in picks:
        first.setdefault(pick.book, pick)
    books = _new_works(Book.objects.in_order(list(first)[: limit + SPARE]), history)[:limit]
    reasons = _reasons([first[book.pk] for book in books], history, friends)
    return [SuggestedBook(*pair) for pair in zip(books, reasons, strict=True)]


def _new_works(books: list[Book], history: History) -> list[Book]:
    """Without other editions, not yet merged, of a book that they know or that comes earlier."""
    if not books:
        return []
    ids = ",".join(str(book.pk) for book in books)
    rows = db.fetch(
        WITH_ONE_AUTHOR.format(books=ids, known=",".join([ids, *map(str, history.known)]))
    )
    seen, new = set(history.known), []
    rivals = grouped((pk, other) for pk, *other in rows)
    for book in books:
        if not any(pk in seen and is_same_work(book, *rest) for pk, *rest in rivals[book.pk]):
            new.append(book)
        seen.add(book.pk)
    return new


def also_liked(book: Book, limit: int) -> list[Book]:
    return Book.objects.in_order(also_liked_ids(book))[:limit]


def also_liked_ids(book: Book) -> list[int]:
    """Some may have been unlisted since."""
    if (model := current_model()) is None:
        return []
    position = positions(model.catalogue.ids, np.array([book.pk]))
    others = model.likings.also_liked.take(position[position != NONE]).column
    ids: list[int] = model.catalogue.ids[others].tolist()
    return ids


def _new_by_same_authors(model: Model | None, history: History) -> list[Pick]:
    """Picks from SQL, for when the model lacks the member's book or the author's other one."""
    seeds = np.array(list(history.seeds)[:LATEST_SEEDS], np.int64)
    ids = model.catalogue.ids if model else seeds[:0]
    is_new = positions(ids, seeds) == NONE
    found: dict[int, int] = {}
    for some, after in ((seeds[is_new], 0), (seeds[~is_new], int(ids[-1]) if len(ids) else 0)):
        if len(some):
            found.update(db.fetch(BY_THEIR_AUTHORS.format(seeds=",".join(map(str, some))), after))
    return [Pick(book, "author", seed) for book, seed in found.items() if book not in history.known]


def _reasons(picks: list[Pick], history: History, friends: dict[int, Readers]) -> list[str]:
    books = {pick.about for pick in picks if pick.source in ABOUT_A_BOOK}
    tags = {pick.about for pick in picks if pick.source == "tags"}
    people = {friends[pick.book][0][0] for pick in picks if pick.source == "friends"}
    titles = Book.objects.only("title").in_bulk(books)
    tag_names, members = Tag.objects.in_bulk(tags), Member.objects.in_bulk(people)

    def reason(pick: Pick) -> str:
        if pick.source in ABOUT_A_BOOK and pick.about in titles:
            because = history.seeds[pick.about].because % {"title": titles[pick.about].cover_title}
            if pick.source == "series":
                return _("%(because)s, in the same series") % {"because": because}
            if pick.source == "author":
                return _("%(because)s, by the same author") % {"because": because}
            return because
        if pick.source == "tags" and pick.about in tag_names:
            return _("For your interest in %(tag)s") % {"tag": tag_names[pick.about].name}
        if pick.source == "friends" and (friend := members.get(friends[pick.book][0][0])):
            return _read_by(friend, friends[pick.book])
        return (
            _("A favourite of readers here")
            if pick.source == "popularity"
            else _("From our shelves")
        )

    return [reason(pick) for pick in picks]


def _read_by(friend: Member, readers: Readers) -> str:
    """Names the closest reader, and counts the others who did the same."""
    did = readers[0][2]
    others = sum(same == did for _pk, _closeness, same in readers[1:])
    who = str(friend)
    if others:
        who = ngettext("%(name)s and %(count)d other", "%(name)s and %(count)d others", others)
        who %= {"name": friend, "count": others}
    wordings = {Interaction.LIKED: _("Liked by %s"), Interaction.RATED: _("Rated highly by %s")}
    return wordings.get(did, _("Read by %s")) % who
