"""The books that hold every word of a query, or else what it most likely meant."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import numpy as np

from core.errors import Invalid
from core.text import fold
from shop.catalogue.expression import tag_slug
from shop.catalogue.isbn import read_isbn
from shop.search import scoring, typos, weights
from shop.search.arrays import Mask, Numbers
from shop.search.index import Index
from shop.search.words import words_of

# With fewer books than this, and those only by the start of a word, a typo is likely too.
FEW = 5
REGROUPINGS_TRIED = 8
STARTS_TRIED = 20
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
    by_isbn = _by_isbn(index, text)
    words = words_of(text)
    if by_isbn.any() or not words:
        return Match(by_isbn, by_isbn.view(np.uint8))

    each = [scoring.of_word(index, word) for word in words]
    whole = each[-1]
    each[-1] = np.maximum(whole, scoring.of_prefix(index, words[-1]))
    typed = _all_of(each)
    if (slug := tag_slug(text)) in index.tags.names:
        least = weights.WHOLE_TAG.base * len(words) + weights.WHOLE_TAG.whole
        np.maximum(typed.scores, index.tags.books_with([slug]) * np.int32(least), out=typed.scores)
    found = np.count_nonzero(typed.books)
    if found >= FEW or whole[typed.books].any():
        return typed

    guesses = [*_respelt(index, words, each), *_regrouped(index, words)]
    if not guesses and not found:
        guesses = [*_restarted(index, words, each)]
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


def _all_of(each: list[Numbers], guess: str = "") -> Match:
    lowest, total = each[0], each[0].astype(np.int32)
    for scores in each[1:]:
        lowest = np.minimum(lowest, scores)
        total += scores
    return Match(lowest > 0, total, guess, corrected=bool(guess))


def _fit(guess: Match) -> int:
    """How nearly the best book is named in full, however many words that takes."""
    return int(guess.scores[guess.books].max()) - weights.TITLE.base * len(guess.guess.split())


def _respelt(index: Index, words: list[str], each: list[Numbers]) -> Iterator[Match]:
    """The books that need the fewest words changed, each by one letter."""
    cost = np.zeros(index.size, np.uint8)
    for word, scores in zip(words, each, strict=True):
        cost += (scores == 0).view(np.uint8) * np.uint8(typos.cost(word))
    possible = (cost > 0) & (cost <= typos.ALLOWED)
    near: dict[int, list[str]] = {}
    respelt = list(each)
    # The rarest word first, since it is likeliest to be wrong and leaves the fewest books.
    for place in np.argsort([np.count_nonzero(scores) for scores in each]).tolist():
        lacking = each[place] == 0
        if (possible & lacking).any():
            near[place] = typos.near(index, words[place], alone=len(words) == 1)
            respelt[place] = each[place] + scoring.of_terms(index, near[place]) * lacking
            possible &= respelt[place] > 0
    ids = np.flatnonzero(possible)
    if not len(ids):
        return
    changed = sum((each[place][ids] == 0 for place in near), np.zeros(len(ids), int))
    possible[ids[changed > changed.min()]] = False
    scores = _all_of(respelt).scores
    best = int(np.argmax((scores + index.figures.popularity_bonus) * possible))
    guess = [
        word if each[place][best] else scoring.likeliest(index, near[place], best, possible)
        for place, word in enumerate(words)
    ]
    yield Match(possible, scores, " ".join(guess), corrected=True)


def _restarted(index: Index, words: list[str], each: list[Numbers]) -> Iterator[Match]:
    """The last word may be both unfinished and mistyped."""
    if len(words) > 1 and not _all_of(each[:-1]).books.any():
        return
    for start in typos.near_starts(index, words[-1])[:STARTS_TRIED]:
        guess = " ".join([*words[:-1], start])
        found = _all_of([*each[:-1], scoring.of_prefix(index, start)], guess)
        if found.books.any():
            yield found


def _regrouped(index: Index, words: list[str]) -> Iterator[Match]:
    unknown = {word for word in words if not scoring.is_known(index, word)}
    known = set(words) - unknown
    likely = (
        other
        for other in typos.regrouped(words)
        if unknown.isdisjoint(other)
        and all(word in known or scoring.is_known(index, word) for word in other)
    )
    for other in islice(likely, REGROUPINGS_TRIED):
        found = _all_of([scoring.of_word(index, word) for word in other], " ".join(other))
        if found.books.any():
            yield found
