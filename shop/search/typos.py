"""What else may have been meant by the words typed."""

from collections.abc import Iterator
from string import ascii_lowercase

from shop.search.index import Index
from shop.search.words import is_unspaced

# A query may hold this many typos. One in a short word counts as two: so much is near it.
ALLOWED = 2
SHORT_WORD = 3
SHORTEST_FRAGMENT = 4


def cost(word: str) -> int:
    return 2 if len(word) <= SHORT_WORD else 1


def near(index: Index, word: str, *, alone: bool) -> list[str]:
    """Numbers are taken as typed, and so are one or two letters with nothing else to go by."""
    if word.isdecimal() or is_unspaced(word) or (alone and len(word) < SHORT_WORD):
        return []
    terms = {*index.words.near(word), *index.tags.words.near(word)}
    return sorted(term for term in terms if not is_unspaced(term))


def near_starts(index: Index, unfinished: str) -> list[str]:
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


def regrouped(words: list[str]) -> Iterator[list[str]]:
    """The words with one space put right, or one slip in a run of an unspaced script."""
    for place, word in enumerate(words):
        before, after = words[:place], words[place + 1 :]
        for parts in _slips(word) if is_unspaced(word) else _splits(word):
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


def _slips(run: str) -> Iterator[list[str]]:
    if len(run) >= SHORTEST_FRAGMENT:
        for cut in range(1, len(run)):
            yield [run[: cut - 1] + run[cut] + run[cut - 1] + run[cut + 1 :]]
        for cut in range(1, len(run)):
            yield [run[:cut], run[cut:]]
        for cut in range(len(run)):
            yield [run[:cut], run[cut + 1 :]]
