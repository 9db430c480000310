"""Suggestions for partly typed text: own searches, then popular phrases, then the catalogue."""

from enum import StrEnum
from typing import NamedTuple

from django.db import connection

from accounts.models import Member
from core import db
from shop.catalogue.models import Book, Series
from shop.search import history, phrases
from shop.search.current import current_index
from shop.search.models import MAX_QUERY_LENGTH
from shop.search.queries import check_length, find_as_you_type
from shop.search.relevance import match
from shop.search.searchers import digest_of
from shop.search.words import continues, ends_in_hangul, prefix_key, without_last_letter

MAX_SUGGESTIONS = 10
MAX_OWN = 5
MAX_BOOKS = 8
BOOKS_WHILE_COMPOSING = 30

# Raw SQL pays in the suggestions benchmark: the ORM adds a millisecond to each keystroke.
COLUMNS = ["id", "sku", "title", "cover", "byline"]  # In the model's order, as `from_db` needs.
LISTED_BOOKS = f"""
    SELECT series.name, {", ".join(f"book.{column}" for column in COLUMNS)}
    FROM {Book._meta.db_table} book
    LEFT JOIN {Series._meta.db_table} series ON series.id = book.series_id
    WHERE book.is_listed"""


class Source(StrEnum):
    HISTORY = "history"
    POPULAR = "popular"
    CATALOGUE = "catalogue"


class Suggestion(NamedTuple):
    text: str
    source: Source


class BookMatch(NamedTuple):
    book: Book
    names: list[str]  # Those of its title, series and authors that continue the typed text.


def suggest(text: str, member: Member | None) -> tuple[list[Suggestion], list[Book]]:
    """Texts and books to offer. With nothing typed yet, a member gets their latest searches."""
    check_length(text)
    typed = prefix_key(text)
    own = history.matching(member, typed) if member else []
    popular = phrases.starting_with(typed) if typed else []
    matches = _best_books(text, popular)
    # Names that start with the text come first. If no name has it, as after a typo, use titles.
    names = [name for each in matches for name in each.names]
    names.sort(key=lambda name: not prefix_key(name).startswith(typed))
    names = names or [each.book.cover_title for each in matches]
    by_source = {
        Source.HISTORY: own[:MAX_OWN] if typed or not text.strip() else [],
        Source.POPULAR: popular,
        Source.CATALOGUE: [name for name in names if len(name) <= MAX_QUERY_LENGTH],
    }
    distinct: dict[str, Suggestion] = {}
    for source, texts in by_source.items():
        for offered in texts:
            distinct.setdefault(prefix_key(offered), Suggestion(offered, source))
    return list(distinct.values())[:MAX_SUGGESTIONS], [each.book for each in matches]


def _best_books(text: str, popular: list[str]) -> list[BookMatch]:
    """First those that people opened after this search, or after the one it most likely begins."""
    if not text.strip():
        return []
    index = current_index()
    matched = match(index, text.strip(), is_typing=True)
    ids = matched.best(MAX_BOOKS)
    if choices := index.choices:
        opened = (pk for each in (text, *popular[:1]) for pk in choices.get(digest_of(each), ()))
        ids = list(dict.fromkeys([*filter(matched.has, opened), *ids]))[:MAX_BOOKS]
    found = _load(ids, text)
    if any(each.names for each in found) or not ends_in_hangul(text):
        return found
    # The last Hangul syllable may still be incomplete, so search more widely without it.
    wider = _load(find_as_you_type(without_last_letter(text), BOOKS_WHILE_COMPOSING), text)
    return [each for each in wider if each.names][:MAX_BOOKS] or found


def _load(ids: list[int], text: str) -> list[BookMatch]:
    if not ids:
        return []
    typed = prefix_key(text)

    def fits(name: str | None) -> bool:
        return bool(typed) and continues(typed, prefix_key(name or ""))

    found = {}
    rows = db.fetch(f"{LISTED_BOOKS} AND book.id IN {db.placeholders(ids)}", *ids)
    for series, *values in rows:
        book = Book.from_db(connection.alias, COLUMNS, values)
        short = book.cover_title
        title = short if fits(short) or fits(series) else book.title
        found[book.pk] = BookMatch(book, [*filter(fits, [title, series, *book.byline.split(", ")])])
    return [found[pk] for pk in ids if pk in found]
