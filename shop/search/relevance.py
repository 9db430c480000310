"""Scores books against the words of a query, and corrects"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from itertools import islice
from string import ascii_lowercase

import numpy as np

from core.errors import Invalid
from core.text import fold
from shop.catalogue.isbn import read_isbn
from shop.catalogue.names import tag_slug
from shop.search import weights
from shop.search.index import Index
from shop.search.postings import Mask, Numbers
from shop.search.words import bigrams, is_unspaced, words_of

# If fewer books than this match, and only by the start of a word, typos are looked for too.
FEW = 5
# A query may have this many  One in a short word counts double, as so many words are close.
MAX_TYPOS = 2
SHORT_WORD = 3
SHORTEST_FRAGMENT = 4
MAX_RESPACINGS = 8
MAX_PREFIXES = 20
# More than any query can score, so that what was typed comes before what was guessed.
AS_TYPED = 2**15


@dataclass(frozen=True, eq=False)
class Match:
    books: Mask
    scores: Numbers
    # The words that were searched for instead of those typed or, unless `corrected`, as well.
    guess: str = ""
    corrected: bool = False


def match(index: Index, text: str) -> Match:
    """The books that have every word of the query, or else of what it most likely meant."""
    by_isbn = _by_isbn(index, text)
    words = words_of(text)
    if by_isbn.any() or not words:
        return Match(by_isbn, by_isbn.view(np.uint8))

    by_word = [_word_scores(index, word) for word in words]
    whole = by_word[-1]
    by_word[-1] = np.maximum(whole, _prefix_scores(index, words[-1]))
    typed = _all_of(by_word)
    if (slug := tag_slug(text)) in index.tags.names:
        least = weights.WHOLE_TAG.base * len(words) + weights.WHOLE_TAG.whole
        np.maximum(typed.scores, index.tags.books_with([slug]) * np.int32(least), out=typed.scores)
    found = np.count_nonzero(typed.books)
    if found >= FEW or whole[typed.books].any():
        return typed

    guesses = [*_with_words_corrected(index, words, by_word), *_with_spaces_corrected(index, words)]
    if not guesses and not found:
        guesses = [*_with_prefix_corrected(index, words, by_word)]
    if not guesses:
        return typed
    best = max(guesses, key=_fit)
    if not found:
        return best
    if not (best.books & ~typed.books).any():
        return typed
    scores = np.where(typed.books, typed.scores + AS_TYPED, best.scores)
    return Match(typed.books | best.books, scores, best.guess)


def _by_isbn(index: Index, text: str) -> Mask:
    digits = re.sub(r"[\s‐-―-]", "", text := fold(text))
    if re.search("[0-9]{9}", digits):
        with suppress(Invalid):
            return index.figures.with_isbn(read_isbn(text, restore_zeros=False))
    if re.fullmatch(r"97[89][0-9]{3,9}", digits):
        return index.figures.with_isbn(digits)
    return np.zeros(index.size, bool)


def _all_of(by_word: list[Numbers], guess: str = "") -> Match:
    lowest, total = by_word[0], by_word[0].astype(np.int32)
    for scores in by_word[1:]:
        lowest = np.minimum(lowest, scores)
        total += scores
    return Match(lowest > 0, total, guess, corrected=bool(guess))


def _fit(guess: Match) -> int:
    """How completely the guess names its best book, whatever its number of words."""
    return int(guess.scores[guess.books].max()) - weights.TITLE.base * len(guess.guess.split())


# Scores for one word, as an array over all books. 0 means that the book lacks the word.


def _word_scores(index: Index, word: str) -> Numbers:
    if is_unspaced(word):
        return reduce(np.minimum, (_term_scores(index, [pair]) for pair in bigrams(word)))
    return _term_scores(index, [word])


def _prefix_scores(index: Index, prefix: str) -> Numbers:
    """The start of a word counts half."""
    if is_unspaced(prefix):
        return np.zeros(index.size, np.uint8)
    return _term_scores(index, [prefix], as_prefix=True) >> 1


def _term_scores(index: Index, terms: Sequence[str], *, as_prefix: bool = False) -> Numbers:
    """Each book's best weight for any of these terms."""
    tag_words = index.tags.words
    tags = [tag_words.rows[tag_words.span(term, as_prefix=as_prefix)] for term in terms]
    scores = np.zeros(index.size, np.uint8)
    if any(map(len, tags)):
        scores = index.tags.books_at(np.concatenate(tags)).view(np.uint8) * np.uint8(weights.TAG)
    for term in terms:
        span = index.words.span(term, as_prefix=as_prefix)
        np.maximum.at(scores, index.words.rows[span], index.words.weights[span])
    return scores


# Typos


def _with_words_corrected(
    index: Index, words: list[str], by_word: list[Numbers]
) -> Iterator[Match]:
    """The books that need the fewest words changed, each by one letter."""
    cost = np.zeros(index.size, np.uint8)
    for word, scores in zip(words, by_word, strict=True):
        cost += (scores == 0).view(np.uint8) * np.uint8(2 if len(word) <= SHORT_WORD else 1)
    possible = (cost > 0) & (cost <= MAX_TYPOS)
    near: dict[int, list[str]] = {}
    corrected = list(by_word)
    # The rarest word first, since it is likeliest to be wrong and leaves the fewest books.
    for position in np.argsort([np.count_nonzero(scores) for scores in by_word]).tolist():
        lacking = by_word[position] == 0
        if (possible & lacking).any():
            near[position] = _near_terms(index, words[position], alone=len(words) == 1)
            corrected[position] = by_word[position] + _term_scores(index, near[position]) * lacking
            possible &= corrected[position] > 0
    ids = np.flatnonzero(possible)
    if not len(ids):
        return
    changed = sum((by_word[position][ids] == 0 for position in near), np.zeros(len(ids), int))
    possible[ids[changed > changed.min()]] = False
    scores = _all_of(corrected).scores
    best = int(np.argmax((scores + index.figures.popularity_bonus) * possible))
    guess = [
        word if by_word[position][best] else _likeliest_term(index, near[position], best, possible)
        for position, word in enumerate(words)
    ]
    yield Match(possible, scores, " ".join(guess), corrected=True)


def _near_terms(index: Index, word: str, *, alone: bool) -> list[str]:
    """The terms one typo away. Numbers, and a query of one or two letters, are taken as typed."""
    if word.isdecimal() or is_unspaced(word) or (alone and len(word) < SHORT_WORD):
        return []
    terms = {*index.words.near(word), *index.tags.words.near(word)}
    return sorted(term for term in terms if not is_unspaced(term))


def _likeliest_term(index: Index, terms: list[str], best: int, found: Mask) -> str:
    """Of the terms that the best book holds, the one that most of the books found hold."""
    rows = {term: index.words.rows[index.words.span(term)] for term in terms}
    if held := [term for term in terms if best in rows[term]]:
        return max(held, key=lambda term: int(np.count_nonzero(found[rows[term]])))
    return next(term for term in terms if _term_scores(index, [term])[best])  # In one of its tags.


def _with_prefix_corrected(
    index: Index, words: list[str], by_word: list[Numbers]
) -> Iterator[Match]:
    """The last word may be both unfinished and mistyped."""
    if len(words) > 1 and not _all_of(by_word[:-1]).books.any():
        return
    for start in _near_prefixes(index, words[-1])[:MAX_PREFIXES]:
        guess = " ".join([*words[:-1], start])
        found = _all_of([*by_word[:-1], _prefix_scores(index, start)], guess)
        if found.books.any():
            yield found


def _near_prefixes(index: Index, unfinished: str) -> list[str]:
    """The starts of books' words that are one typo away."""
    if len(unfinished) <= SHORT_WORD or not unfinished.isalpha() or is_unspaced(unfinished):
        return []
    starts = set()
    for cut in range(len(unfinished) - 1):
        before, letter, after = unfinished[:cut], unfinished[cut], unfinished[cut + 1 :]
        if not index.words.has_prefix(before):
            break
        starts |= {before + after, before + after[0] + letter + after[1:]}
        for other in ascii_lowercase:
            starts |= {before + other + after, before + other + letter + after}
    long_enough = (start for start in starts if len(start) > SHORT_WORD)
    return sorted(filter(index.words.has_prefix, long_enough))


def _with_spaces_corrected(index: Index, words: list[str]) -> Iterator[Match]:
    unknown = {word for word in words if not _is_known(index, word)}
    known = set(words) - unknown
    likely = (
        other
        for other in _respacings(words)
        if unknown.isdisjoint(other)
        and all(word in known or _is_known(index, word) for word in other)
    )
    for other in islice(likely, MAX_RESPACINGS):
        found = _all_of([_word_scores(index, word) for word in other], " ".join(other))
        if found.books.any():
            yield found


def _is_known(index: Index, word: str) -> bool:
    """Whether some book may have this word. This is cheap: it makes no pass over the books."""
    return all(
        index.words.position(term) is not None or index.tags.words.position(term) is not None
        for term in (bigrams(word) if is_unspaced(word) else [word])
    )


def _respacings(words: list[str]) -> Iterator[list[str]]:
    """The words with one space put right, or one typo in a run of an unspaced script."""
    for position, word in enumerate(words):
        before, after = words[:position], words[position + 1 :]
        for parts in _fragment_corrections(word) if is_unspaced(word) else _splits(word):
            yield [*before, *filter(None, parts), *after]
        if after and not is_unspaced(word) and not is_unspaced(after[0]):
            following, *rest = after
            yield [*before, word + following, *rest]
            if len(word) > 1:
                yield [*before, word[:-1], word[-1] + following, *rest]
            if len(following) > 1:
                yield [*before, word + following[0], following[1:], *rest]


def _splits(word: str) -> Iterator[list[str]]:
    if len(word) > SHORT_WORD and not word.isdecimal():
        for cut in range(1, len(word)):
            yield [word[:cut], word[cut:]]
        for cut in range(1, len(word) - 1):
            yield [word[:cut], word[cut + 1 :]]


def _fragment_corrections(run: str) -> Iterator[list[str]]:
    if len(run) >= SHORTEST_FRAGMENT:
        for cut in range(1, len(run)):
            yield [run[: cut - 1] + run[cut] + run[cut - 1] + run[cut + 1 :]]
        for cut in range(1, len(run)):
            yield [run[:cut], run[cut:]]
        for cut in range(len(run)):
            yield [run[:cut], run[cut + 1 :]]
