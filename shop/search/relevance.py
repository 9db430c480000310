"""Decides which books a query finds, and scores them.

1. Each reading of a word gives credit to the books that have it, in one array for each word.
2. The books with the most credit are ranked by how much of a name they match, and in what order.
3. All books that have every word as typed are found. So are those like the best, if it is another.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from math import log
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.errors import Invalid
from shop.catalogue.isbn import read_isbn
from shop.catalogue.names import tag_slug
from shop.search import names, readings
from shop.search.figures import MISSING, PRICE_OF
from shop.search.index import Index
from shop.search.postings import Bits, Mask, Numbers
from shop.search.readings import Reading
from shop.search.vocabulary import stems
from shop.search.words import search_words, unified

Scores = NDArray[np.floating[Any]]

MAX_WORDS = 24
MAX_RANKED = 1000

# A word's credit, by where the book has it.
IN_NAME, IN_TAG, IN_BLURB = 250, 110, 90

# How telling a word is, from 0 to 1. That of any other goes by how rare it is.
MINOR, HINT, UNKNOWN = 0.12, 0.06, 0.7
FORMATS = {
    **dict.fromkeys(["paperback", "softcover", "softback"], "paperback"),
    **dict.fromkeys(["hardback", "hardcover"], "hardback"),
    **dict.fromkeys(["ebook", "epub", "pdf", "kindle"], "ebook"),
}
# What shoppers type beside a name. A book need not have these, but is preferred if it does.
HINTS = {*FORMATS} | {
    *("by", "written", "author", "book", "books", "novel", "audiobook", "edition", "e", "copy"),
    *("series", "vol", "volume", "part", "no", "number", "buy", "used", "signed", "illustrated"),
}

# What a whole name adds to a score of 1. Part of the name adds that part of it.
WORTH = {
    names.TITLE: 1.0,
    **dict.fromkeys(names.AUTHORS, 0.92),
    names.SERIES: 0.88,
    names.SUBTITLE: 0.4,
}
SLOTS = np.array([slot.bits for slot in WORTH], np.uint64)[:, None]
AUTHORS = np.uint64(sum(slot.bits for slot in names.AUTHORS))
NUMBERED, WHOLE_TAG, IN_ORDER = 1.4, 0.7, 0.5
# What further things add, as parts of the score.
FAME, SURNAME, FIRST_WORD, HINTED, SUBTITLED = 0.12, 0.03, 0.02, 0.08, -0.03
AS_TYPED = 10  # More than any other score, so that what was typed comes before what was guessed.

# A book that lacks a telling word needs this share of the credit, or less if its title is whole.
ENOUGH, ENOUGH_FOR_TITLE = 0.47, 0.36
# Books with other words than the best are shown too, if they have this share of its score.
RIVAL, MAX_RIVALS = 0.7, 6


@dataclass(frozen=True, eq=False)
class Match:
    books: Mask
    scores: Scores
    # The words that were searched for instead of those typed or, unless `corrected`, as well.
    guess: str = ""
    corrected: bool = False
    dropped: tuple[str, ...] = ()  # The typed words that the best book lacks.

    @property
    def is_partial(self) -> bool:
        return not names.MINOR_WORDS.issuperset(self.dropped)


class Hit(NamedTuple):
    """The books that a reading finds in one kind of text."""

    reading: Reading
    credit: int
    books: Numbers | Mask
    places: Bits | None = None


class Ranking(NamedTuple):
    scores: Scores  # By book id. The other arrays follow `ids`.
    ids: Numbers
    share: Scores
    has_title: Mask
    is_phrase: Mask


def match(index: Index, text: str, *, guess_below: int | None = None) -> Match:
    """With `guess_below`, nothing is guessed if so many books have the very phrase."""
    by_isbn, words = _by_isbn(index, text), search_words(text)[:MAX_WORDS]
    if by_isbn.any() or not words:
        return Match(by_isbn, by_isbn.astype(np.float32))
    query = Query(index, words, tag_slug(text))
    if (exact := query.exact).any():
        ranking = query.rank()
        is_plain = guess_below and np.count_nonzero(ranking.is_phrase) >= guess_below
        if is_plain or (ranking.is_phrase & ranking.has_title).any():
            return Match(exact, ranking.scores)
    query.add(readings.as_meant(index, words, query.known))
    return query.best_match()


def _by_isbn(index: Index, text: str) -> Mask:
    digits = re.sub(r"[\s‐-―-]", "", text := unified(text))
    if re.search("[0-9]{9}", digits):
        with suppress(Invalid):
            return index.figures.with_isbn(read_isbn(text, restore_zeros=False))
    if re.fullmatch(r"97[89][0-9]{3,9}", digits):
        return index.figures.with_isbn(digits)
    return np.zeros(index.size, bool)


class Query:
    def __init__(self, index: Index, words: list[str], slug: str) -> None:
        self.index, self.words = index, words
        self.hits: list[Hit] = []
        self.credit = np.zeros((len(words), index.size), np.uint8)
        self.add(readings.as_typed(index, words))
        self.tagged = index.tags.books_with([slug]) if slug in index.tags.names else None
        if self.tagged is not None:
            self.credit[:, self.tagged] = np.maximum(self.credit[:, self.tagged], IN_TAG)
        self.typed = self.credit.copy()
        self.exact: Mask = self.typed.min(axis=0) > 0
        self.known = [bool(row.max() > IN_TAG) for row in self.typed]
        self.weights = np.array([*map(self._weight, words, self.typed)], np.float32)
        self.is_needed = self.weights > MINOR
        if not self.is_needed.any():
            self.is_needed[:] = True
        self.weights /= self.weights.sum()

    def _weight(self, word: str, credit: Numbers) -> float:
        if word in HINTS or word in names.MINOR_WORDS:
            return HINT if word in HINTS else MINOR
        if not (books := np.count_nonzero(credit)):
            return UNKNOWN
        every = self.index.size + 1000  # Counts tell little in a small shop.
        return max(log(every / books) / log(every), 2 * MINOR)

    # Step 1

    def add(self, found: Iterable[Reading]) -> None:
        for hit in (hit for reading in found for hit in self._hits(reading)):
            self.hits.append(hit)
            for credit in self.credit[hit.reading.start : hit.reading.stop]:
                _raise_to(credit, hit)

    def _hits(self, reading: Reading) -> list[Hit]:
        by_term = [self._term_hits(reading, term) for term in dict.fromkeys(reading.terms)]
        if len(by_term) == 1:
            return by_term[0]
        if not all(by_term):
            return []
        each = (reduce(_raise_to, hits, np.zeros(self.index.size, np.uint8)) for hits in by_term)
        least = reduce(np.minimum, each)
        found = []
        for hit in (hit for hits in by_term for hit in hits):
            if hit.places is not None:
                has_all = least[hit.books] == hit.credit
                found.append(hit._replace(books=hit.books[has_all], places=hit.places[has_all]))
        if reading.sure == 1:
            found += (Hit(reading, credit, least >= credit) for credit in (IN_TAG, IN_BLURB))
        return found

    def _term_hits(self, reading: Reading, term: str) -> list[Hit]:
        texts, tags, sure, found = self.index.texts, self.index.tags, reading.sure, []
        span = texts.names.span(term, as_prefix=reading.is_prefix)
        if span.start < span.stop:
            books, places = texts.names.rows[span], texts.names.places[span]
            found.append(Hit(reading, int(IN_NAME * sure), books, places))
        if len(rows := tags.words.rows[tags.words.span(term, as_prefix=reading.is_prefix)]):
            found.append(Hit(reading, int(IN_TAG * sure), tags.books_at(rows)))
        if sure == 1 and len(books := texts.blurbs.rows[texts.blurbs.span(*stems([term]))]):
            found.append(Hit(reading, IN_BLURB, books))
        return found

    # Step 2

    def rank(self) -> Ranking:
        index, shares = self.index, np.zeros(self.index.size, np.float32)
        for weight, credit in zip(self.weights / IN_NAME, self.credit, strict=True):
            shares += weight * credit
        ids = np.flatnonzero(shares >= max(shares.max() / 2, 1e-3))
        if len(ids) > MAX_RANKED:  # A short title is likelier to be matched whole.
            promise = shares[ids] + FAME * index.figures.fame[ids]
            promise -= np.float32(0.01) * index.texts.title_lengths[ids]
            ids = np.sort(ids[np.argpartition(-promise, MAX_RANKED)[:MAX_RANKED]])
        places = self._places(ids)
        matched = np.bitwise_or.reduce(places)
        used, telling = index.texts.layouts[:, ids]
        parts = _parts_of_names(matched, used, telling)
        title, *authors, series, _subtitle = parts
        worth = (parts * np.array([*WORTH.values()], np.float32)[:, None]).max(axis=0)
        # A title with its author, or a series with a number, says more than either.
        worth += np.minimum(np.maximum(title, series), np.max(authors, axis=0)) / 2
        has_number = matched & np.uint64(names.NUMBER.bits) != 0
        worth = np.maximum(worth, NUMBERED * np.sqrt(series) * has_number)
        order = self._order(places)
        is_phrase = (order == 1) & (self.typed[:, ids].min(axis=0) > IN_TAG)
        scores = shares * shares
        scores[ids] *= (1 + worth + IN_ORDER * order) * (1 + self._extras(ids, places, used))
        scores[ids] += AS_TYPED * is_phrase
        if self.tagged is not None:
            np.maximum(scores, self.tagged * np.float32(AS_TYPED + 1 + WHOLE_TAG), out=scores)
        scores += scores % AS_TYPED * FAME * index.figures.fame
        has_title = telling & ~matched & np.uint64(names.TITLE.bits) == 0
        return Ranking(scores, ids, shares[ids], has_title, is_phrase)

    def _places(self, ids: Numbers) -> Bits:
        """For each word, the bits of its best reading in each of these books."""
        column = np.full(self.index.size, -1, np.int16)
        column[ids] = np.arange(len(ids))
        places, credit = np.zeros((len(self.words), len(ids)), np.uint64), self.credit[:, ids]
        for reading, own_credit, books, bits in self.hits:
            if bits is not None and len(kept := np.flatnonzero((at := column[books]) >= 0)):
                at, bits = at[kept], bits[kept]
                for word in range(reading.start, reading.stop):
                    np.bitwise_or.at(places[word], at, bits * (credit[word, at] == own_credit))
        return places

    def _order(self, places: Bits) -> Scores:
        """1 if each word directly follows the one before in a name. A close one counts half."""
        if len(places) == 1:
            return (places[0] != 0).astype(np.float32)
        one, before = np.uint64(1), places[0]
        order = np.zeros(places.shape[1], np.float32)
        for at, here in enumerate(places[1:], 1):
            # Two words that were read as one have the same bit.
            next_to = before << one | (before if self.words[at] != self.words[at - 1] else 0)
            close = next_to << one | before << np.uint64(3)
            order += np.where(next_to & here, 1, (close & here != 0) / 2)
            before = np.where(here, here, before)
        return order / (len(places) - 1)

    def _extras(self, ids: Numbers, places: Bits, used: Bits) -> Scores:
        matched = np.bitwise_or.reduce(places)
        extras: Scores = (
            SURNAME * (matched & np.uint64(names.SURNAMES) != 0)
            + FIRST_WORD * (places[0] & np.uint64(1))
            + SUBTITLED * (used & ~matched & np.uint64(1 << names.SUBTITLE.start) != 0)
        )
        for at, word in enumerate(self.words):
            if word in FORMATS:
                extras += HINTED * (self.index.figures.row(PRICE_OF[FORMATS[word]])[ids] != MISSING)
            elif word == "by":
                extras += HINTED * (np.bitwise_or.reduce(places[at + 1 :]) & AUTHORS != 0)
        return extras

    # Step 3

    def best_match(self) -> Match:
        scores, ids, share, has_title, is_phrase = self.rank()
        has_all = self.credit[:, ids][self.is_needed].min(axis=0, initial=255) > 0
        is_fit = has_all | (share >= np.where(has_title, ENOUGH_FOR_TITLE, ENOUGH))
        is_exact = self.exact[ids]
        if has_exact := bool(self.exact.any()):
            # A slip may make another book's word, so a whole title is shown even then.
            is_fit &= (has_all & has_title) | (scores[ids] > scores[self.exact].max())
        others = ids[is_fit & ~is_exact]
        if not len(others):
            return Match(self.exact, scores)
        best, *rivals = others[np.argsort(-scores[others], kind="stable")[: MAX_RIVALS + 1]]
        books = self.exact.copy() if is_phrase.any() else self.exact | self._like(best)
        books[[best, *(pk for pk in rivals if scores[pk] >= RIVAL * scores[best])]] = True
        guess, dropped = self._read_as(best)
        if has_exact and dropped:
            guess, dropped = "", ()
        return Match(books, scores, guess, bool(guess) and not has_exact, dropped)

    def _like(self, best: int) -> Mask:
        """The books that have the words that this one has: as typed, or guessed as surely."""
        books = self.index.figures.listed.copy()
        for word, typed, credit in zip(self.words, self.typed, self.credit, strict=True):
            if credit[best] and not (word in HINTS and len(self.words) > 1):
                books &= (typed > 0) | (credit >= credit[best])
        return books

    def _read_as(self, best: int) -> tuple[str, tuple[str, ...]]:
        """The words by which this book was found, unless they were typed, and those left out."""
        guess, dropped, is_changed, at = [], [], False, 0
        while at < len(self.words):
            word, credit, stop = self.words[at], self.credit[at, best], at + 1
            if credit > self.typed[at, best]:
                reading = next(hit for hit in self.hits if _gave(hit, at, credit, best)).reading
                guess += reading.words
                is_changed, stop = True, reading.stop
            elif credit:
                guess.append(word)
            elif word not in HINTS:
                dropped.append(word)
            at = stop
        return " ".join(guess) if is_changed or dropped else "", tuple(dropped)


def _raise_to(credit: Numbers, hit: Hit) -> Numbers:
    if hit.books.dtype == bool:
        np.maximum(credit, hit.books * np.uint8(hit.credit), out=credit)
    else:
        credit[hit.books] = np.maximum(credit[hit.books], hit.credit)
    return credit


def _gave(hit: Hit, word: int, credit: int, book: int) -> bool:
    if hit.credit != credit or not hit.reading.start <= word < hit.reading.stop:
        return False
    return bool(hit.books[book] if hit.books.dtype == bool else book in hit.books)


def _parts_of_names(matched: Bits, used: Bits, telling: Bits) -> Scores:
    """A row for each of `SLOTS`, from 0 to 1. A minor word counts an eighth."""

    def size(bits: Bits) -> Numbers:
        return np.asarray(np.bitwise_count(bits & used) + 7 * np.bitwise_count(bits & telling))

    return np.asarray(size(SLOTS & matched) / np.maximum(size(SLOTS), 1), np.float32)
