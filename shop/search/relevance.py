"""Decides which books a query finds, and scores them.

1. Each reading of a word gives credit to the books that have it, in one array for each word.
2. The books with the most credit are ranked by how much of a name they match, and in what order.
3. All books that have every word as typed are found. So are those like the best, if it is another.
"""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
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
from shop.search.readings import FORMAT_WORDS, HINTS, Reading
from shop.search.vocabulary import stems
from shop.search.words import search_words, unified

Scores = NDArray[np.floating[Any]]

MAX_WORDS = 24
FEW = 3
MAX_RANKED, SAMPLED = 400, 8
NO_IDS = np.zeros(0, np.intp)

# A word's credit, by where the book has it.
IN_NAME, IN_TAG, IN_BLURB = 250, 110, 90

# How telling a word is, from 0 to 1. That of any other goes by how rare it is.
MINOR, HINT, UNKNOWN = 0.12, 0.06, 0.7

# What a whole name adds to a score of 1. Part of the name adds that part of it.
WORTH = {
    names.TITLE: 1.0,
    **dict.fromkeys(names.AUTHORS, 0.86),
    names.SERIES: 0.88,
    names.SUBTITLE: 0.4,
}
SLOTS = np.array([slot.bits for slot in WORTH], np.uint64)[:, None]
AUTHORS = np.uint64(sum(slot.bits for slot in names.AUTHORS))
NUMBERED, WHOLE_TAG, IN_ORDER, SUBTITLED = 1.4, 1.7, 0.5, 0.84
MINOR_MISSING = 0.8  # How far a missing article, say, counts as in order.
# What further things add, as parts of the score.
FAME, SURNAME, FIRST_WORD, HINTED = 0.12, 0.02, 0.002, 0.08
AS_TYPED = 10  # More than any other score, so that what was typed comes before what was guessed.

# A book that lacks a telling word needs this share of the credit, or less if it matches a name.
ENOUGH, LESS_FOR_NAME = 0.62, 0.27
# With less than this share, and not the whole title, the book that was meant may well be missing.
CONVINCING = 0.7
# Books with other words than the best are shown too, if they have this share of its score.
RIVAL, MAX_RIVALS = 0.7, 6


@dataclass(frozen=True, eq=False)
class Ranking:
    """The books with the most credit, in the order of their ids. The other arrays follow `ids`."""

    ids: Numbers
    scores: Scores
    share: Scores  # Of the credit that a book with every word in its names has.
    worth: Scores
    has_title: Mask
    is_phrase: Mask


@dataclass(frozen=True, eq=False)
class Match:
    books: Mask
    query: "Query | None" = None
    # The words that were searched for instead of those typed or, unless `corrected`, as well.
    guess: str = ""
    corrected: bool = False
    dropped: tuple[str, ...] = ()  # The typed words that the best book lacks.
    is_doubtful: bool = False  # The shop may lack the book that was meant.

    def has(self, book: int) -> bool:
        return book < len(self.books) and bool(self.books[book])

    def scores(self, ids: Numbers) -> Scores:
        return self.query.scores(ids) if self.query else np.zeros(len(ids))

    def best(self, limit: int) -> list[int]:
        """Looks at the ranked books alone, if they are enough."""
        ranked = self.query.ranking.ids if self.query and self.query.tagged is None else NO_IDS
        if len(ids := ranked[self.books[ranked]]) < limit:
            ids = np.flatnonzero(self.books)
        best: list[int] = ids[np.argsort(-self.scores(ids), kind="stable")[:limit]].tolist()
        return best


class Hit(NamedTuple):
    """The books that a reading finds in one kind of text."""

    reading: Reading
    credit: int
    books: Numbers | Mask
    places: Bits | None = None


def match(index: Index, text: str, *, is_typing: bool = False) -> Match:
    """While a shopper `is_typing`, nothing is guessed if what they typed is plainly a name."""
    by_isbn, words = _by_isbn(index, text), search_words(text)[:MAX_WORDS]
    if by_isbn.any() or not words:
        return Match(by_isbn)
    query = Query(index, words, tag_slug(text))
    if (exact := query.exact).any():
        ranking = query.rank()
        is_plain = is_typing and ranking.is_phrase.sum() >= (1 if len(words) > 1 else FEW)
        if is_plain or (ranking.is_phrase & ranking.has_title).any():
            return Match(exact, query)
    query.add_guesses(is_typing=is_typing)
    return query.best_match()


def is_written_so(index: Index, text: str) -> bool:
    """Whether one book has every word as it stands, which the meaning of a synonym needs."""
    words = search_words(text)
    hits = Query(index, words, "").hits_of(Reading(0, 1, words, 1)) if words else []
    return any(hit.books.any() for hit in hits)


def _by_isbn(index: Index, text: str) -> Mask:
    digits = re.sub(r"[\s‐-―-]", "", text := unified(text))
    if re.search("[0-9]{9}", digits):
        with suppress(Invalid):
            return index.figures.with_isbn(read_isbn(text, restore_zeros=False))
    if re.fullmatch(r"97[89][0-9]{3,9}", digits):
        return index.figures.with_isbn(digits)
    return np.zeros(index.size, bool)


class Query:
    # `rank` sets these.
    totals: Numbers
    ranking: Ranking

    def __init__(self, index: Index, words: list[str], slug: str) -> None:
        self.index, self.words = index, words
        self.hits: list[Hit] = []
        self.credit = np.zeros((len(words), index.size), np.uint8)
        self._add(readings.as_typed(index, words))
        self.tagged = index.tags.books_with([slug]) if slug in index.tags.names else None
        if self.tagged is not None:
            np.maximum(self.credit, self.tagged * np.uint8(IN_TAG), out=self.credit)
        self.typed = self.credit  # Until guesses are added.
        has_word = self.typed > 0
        if any(is_minor := [word in names.MINOR_WORDS for word in words]):
            # Any blurb is taken to have these, so the index leaves them out.
            has_word[is_minor] |= (self.typed == IN_BLURB).any(axis=0)
        self.exact: Mask = has_word.min(axis=0)
        weights = np.array([*map(self._weight, words, self.typed)])
        self.is_needed = weights > MINOR
        if not self.is_needed.any():
            self.is_needed[:] = True
        # Whole numbers, whose sums fit in 16 bits, make the passes over all books quick.
        self.weights = np.ceil(weights / weights.sum() * (255 - MAX_WORDS)).astype(np.uint16)
        self.most = int(self.weights.sum()) * IN_NAME

    def _weight(self, word: str, credit: Numbers) -> float:
        if word in HINTS or word in names.MINOR_WORDS:
            return HINT if word in HINTS else MINOR
        if not (books := np.count_nonzero(credit)):
            return UNKNOWN
        every = self.index.size + 1000  # Counts tell little in a small shop.
        return max(log(every / books) / log(every), 2 * MINOR)

    # Step 1

    def _add(self, found: Iterable[Reading]) -> None:
        for hit in (hit for reading in found for hit in self.hits_of(reading)):
            self.hits.append(hit)
            for credit in self.credit[hit.reading.start : hit.reading.stop]:
                _raise_to(credit, hit)

    def add_guesses(self, *, is_typing: bool) -> None:
        self.credit = self.typed.copy()
        known = [bool(credit.max() > IN_TAG) for credit in self.typed]
        self._add(readings.as_meant(self.index, self.words, known, is_typing=is_typing))

    def hits_of(self, reading: Reading) -> list[Hit]:
        by_term = [self._term_hits(reading, term) for term in dict.fromkeys(reading.terms)]
        if len(by_term) == 1:
            return by_term[0]
        if not all(by_term):
            return []
        each = np.zeros((len(by_term), self.index.size), np.uint8)
        for credit, hits in zip(each, by_term, strict=True):
            for hit in hits:
                _raise_to(credit, hit)
        least = each.min(axis=0)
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
            books, places = texts.names.rows[span].astype(np.intp), texts.names.places[span]
            found.append(Hit(reading, int(IN_NAME * sure), books, places))
        in_tags = tags.words.span(term, as_prefix=reading.is_prefix and len(term) > 2)
        if len(rows := tags.words.rows[in_tags]):
            found.append(Hit(reading, int(IN_TAG * sure), tags.books_at(rows)))
        if sure == 1 and len(rows := texts.blurbs.rows[texts.blurbs.span(*stems([term]))]):
            found.append(Hit(reading, IN_BLURB, rows))
        return found

    # Step 2

    def rank(self) -> Ranking:
        index, ids = self.index, self._most_promising()
        places = self._places(ids)
        matched = np.bitwise_or.reduce(places)
        used, telling = index.texts.layouts[:, ids]
        parts = _parts_of_names(matched, used, telling)
        title, *authors, series, _subtitle = parts
        # Someone who types a title usually means the book without a subtitle.
        title[used & ~matched & np.uint64(1 << names.SUBTITLE.start) != 0] *= SUBTITLED
        title[(places & AUTHORS != 0).all(axis=0)] = 0  # "Stephen King's N." is one of his many.
        worth = (parts * np.array([*WORTH.values()], np.float32)[:, None]).max(axis=0)
        # A title with its author, or a series with a number, says more than either.
        has_both = ((places != 0) & (places & AUTHORS == 0)).any(axis=0)
        worth += np.minimum(np.maximum(title, series), np.max(authors, axis=0)) / 2 * has_both
        has_number = matched & np.uint64(names.NUMBER.bits) != 0
        worth = np.maximum(worth, NUMBERED * np.sqrt(series) * has_number)
        order, phrase = self._order(places)
        is_phrase = phrase & ~np.uint64(names.SUBTITLE.bits) != 0
        is_phrase &= self.typed[:, ids].min(axis=0) > IN_TAG
        share = self.totals[ids] / np.float32(self.most)
        scores = share**2 * (1 + worth + IN_ORDER * order) * (1 + self._extras(ids, places))
        scores = scores * (1 + FAME * index.figures.fame[ids]) + AS_TYPED * is_phrase
        has_title = telling & ~matched & np.uint64(names.TITLE.bits) == 0
        self.ranking = Ranking(ids, scores, share, worth, has_title, is_phrase)
        return self.ranking

    def scores(self, ids: Numbers) -> Scores:
        """Of any books. Those that were not ranked go by their credit alone."""
        fame = 1 + FAME * self.index.figures.fame[ids]
        scores: Scores = (self.totals[ids] / np.float32(self.most)) ** 2 * fame
        _both, own, ranked = np.intersect1d(ids, self.ranking.ids, True, return_indices=True)
        scores[own] = self.ranking.scores[ranked]
        if self.tagged is not None:
            scores = np.maximum(scores, self.tagged[ids] * (AS_TYPED + WHOLE_TAG * fame))
        return scores

    def _most_promising(self) -> Numbers:
        self.totals = self.credit[0] * self.weights[0]
        for weight, credit in zip(self.weights[1:], self.credit[1:], strict=True):
            self.totals += credit * weight
        is_promising = self.totals > self.totals.max() // 2
        if np.count_nonzero(is_promising) <= MAX_RANKED:
            return np.flatnonzero(is_promising)
        promise = (self.totals >> 1) + self.index.promise
        # A sample gives a bar that enough books pass, sooner than sorting them all would.
        bar = np.sort(promise[::SAMPLED])[-MAX_RANKED // SAMPLED]
        ids = np.flatnonzero(is_promising & (promise >= bar))
        return np.sort(ids[np.argsort(~promise[ids], kind="stable")[:MAX_RANKED]])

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

    def _order(self, places: Bits) -> tuple[Scores, Bits]:
        """The share of words that follow the one before, and where all of them end as a phrase.

        A word that follows after a gap counts half.
        """
        one, before, phrase = np.uint64(1), places[0], places[0]
        if len(places) == 1:
            return (phrase != 0).astype(np.float32), phrase
        order = np.zeros(places.shape[1], np.float32)
        for at, here in enumerate(places[1:], 1):
            # Two words that were read as one have the same bit.
            same = self.words[at] != self.words[at - 1]
            next_to, phrase = before << one | before * same, (phrase << one | phrase * same) & here
            close = next_to << one | before << np.uint64(3)
            follows = np.where(next_to & here, 1, (close & here != 0) / 2)
            for is_needed, bits in ((self.is_needed[at - 1], before), (self.is_needed[at], here)):
                if not is_needed:
                    follows[bits == 0] = MINOR_MISSING
            order += follows
            before = np.where(here, here, before)
        return order / (len(places) - 1), phrase

    def _extras(self, ids: Numbers, places: Bits) -> Scores:
        matched = np.bitwise_or.reduce(places)
        first_word = 1.0 if readings.is_just_begun(self.words) else FIRST_WORD
        extras: Scores = SURNAME * (matched & np.uint64(names.SURNAMES) != 0)
        extras += first_word * (places[0] & (AUTHORS | np.uint64(1)) == 1)
        for at, word in enumerate(self.words):
            if word in FORMAT_WORDS:
                extras += HINTED * (
                    self.index.figures.row(PRICE_OF[FORMAT_WORDS[word]])[ids] != MISSING
                )
            elif word == "by":
                extras += HINTED * (np.bitwise_or.reduce(places[at + 1 :]) & AUTHORS != 0)
        return extras

    # Step 3

    def best_match(self) -> Match:
        ranking = self.rank()
        ids, scores, share = ranking.ids, ranking.scores, ranking.share
        has_title = ranking.has_title
        if not ranking.is_phrase.any():  # Then hints and minor words are not part of a name.
            self.exact = self.typed[self.is_needed].min(axis=0) > 0
        has_all = self.credit[:, ids][self.is_needed].min(axis=0, initial=255) > 0
        is_fit = has_all | (share >= ENOUGH - LESS_FOR_NAME * np.minimum(ranking.worth, 1))
        if has_exact := bool(self.exact.any()):
            # A slip may make another book's word, so a whole title is shown even then.
            to_beat = np.inf if self.tagged is not None else scores[self.exact[ids]].max(initial=0)
            is_fit &= (has_all & has_title) | (scores > to_beat)
        if not len(others := np.flatnonzero(is_fit & ~self.exact[ids])):
            return Match(self.exact, self)
        others = others[np.argsort(-scores[others], kind="stable")[: MAX_RIVALS + 1]]
        best = ids[first := others[0]]
        books = self.exact.copy() if ranking.is_phrase.any() else self.exact | self._like(best)
        books[ids[others[scores[others] >= RIVAL * scores[first]]]] = True
        guess, dropped = self._read_as(best)
        if has_exact and dropped:
            guess, dropped = "", ()
        is_sure = has_exact or (has_all[first] and (has_title[first] or share[first] >= CONVINCING))
        return Match(books, self, guess, bool(guess) and not has_exact, dropped, not is_sure)

    def _like(self, best: int) -> Mask:
        """The books that have the words that this one has: as typed, or guessed as surely."""
        books = self.index.figures.listed.copy()
        for word, typed, credit in zip(self.words, self.typed, self.credit, strict=True):
            if credit[best] and not (word in HINTS and len(self.words) > 1):
                books &= (typed > 0) | (credit >= credit[best])
        return books

    def _read_as(self, best: int) -> tuple[str, tuple[str, ...]]:
        """The words by which this book was found, unless they were typed, and those left out."""
        guess: list[str] = []
        dropped, is_changed, at = [], False, 0
        while at < len(self.words):
            word, credit, stop = self.words[at], self.credit[at, best], at + 1
            if credit > self.typed[at, best]:
                reading = next(hit for hit in self.hits if _gave(hit, at, credit, best)).reading
                guess += self._completed(reading, best) if reading.is_prefix else reading.words
                is_changed, stop = True, reading.stop
            elif credit:
                guess.append(word)
            elif self.is_needed[at]:
                dropped.append(word)
            at = stop
        return " ".join(guess) if is_changed or dropped else "", tuple(dropped)

    def _completed(self, reading: Reading, book: int) -> Sequence[str]:
        return self.index.texts.names.starting(reading.words[0], book)[:1] or reading.words


def _raise_to(credit: Numbers, hit: Hit) -> None:
    if hit.books.dtype == bool:
        np.maximum(credit, hit.books.view(np.uint8) * np.uint8(hit.credit), out=credit)
    else:
        credit[hit.books] = np.maximum(credit[hit.books], hit.credit)


def _gave(hit: Hit, word: int, credit: int, book: int) -> bool:
    if hit.credit != credit or not hit.reading.start <= word < hit.reading.stop:
        return False
    return bool(hit.books[book] if hit.books.dtype == bool else book in hit.books)


def _parts_of_names(matched: Bits, used: Bits, telling: Bits) -> Scores:
    """A row for each of `SLOTS`, from 0 to 1. A minor word counts a twelfth."""

    def size(bits: Bits) -> Numbers:
        return np.asarray(np.bitwise_count(bits & used) + 11 * np.bitwise_count(bits & telling))

    return np.asarray(size(SLOTS & matched) / np.maximum(size(SLOTS), 1), np.float32)
