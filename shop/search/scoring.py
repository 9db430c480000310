"""How well each book holds one word. A score of 0 means not at all."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from shop.search import weights
from shop.search.arrays import Mask, Numbers
from shop.search.index import Index
from shop.search.words import is_unspaced, pairs


def of_word(index: Index, word: str) -> Numbers:
    if is_unspaced(word):
        each = (of_terms(index, [pair]) for pair in pairs(word))
        return reduce(np.minimum, each)
    return of_terms(index, [word])


def of_prefix(index: Index, prefix: str) -> Numbers:
    """The start of a word counts half."""
    if is_unspaced(prefix):
        return np.zeros(index.size, np.uint8)
    return of_terms(index, [prefix], as_prefix=True) >> 1


def of_terms(index: Index, terms: Sequence[str], *, as_prefix: bool = False) -> Numbers:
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


def is_known(index: Index, word: str) -> bool:
    """Whether some book may hold this word: a test that costs no pass over the books."""
    return all(
        index.words.place(term) is not None or index.tags.words.place(term) is not None
        for term in (pairs(word) if is_unspaced(word) else [word])
    )


def likeliest(index: Index, terms: list[str], best: int, found: Mask) -> str:
    """Of the terms that the best book holds, the one that most of the books found hold."""
    rows = {term: index.words.rows[index.words.span(term)] for term in terms}
    if held := [term for term in terms if best in rows[term]]:
        return max(held, key=lambda term: int(np.count_nonzero(found[rows[term]])))
    return next(term for term in terms if of_terms(index, [term])[best])  # In one of its tags.
