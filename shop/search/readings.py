"""The ways in which the words of a query can be read: as typed, and as they may have been meant."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from string import ascii_lowercase
from typing import NamedTuple

from shop.search.index import Index
from shop.search.names import MINOR_WORDS
from shop.search.numbers import numbers_in
from shop.search.vocabulary import NO_SLIP, can_slip, slips_allowed
from shop.search.words import bigrams, is_unspaced

# How sure a reading is, where the word itself has 1.
SAME_NUMBER, UNFINISHED, RESPACED, SLIPPED = 0.95, 0.8, 0.85, 0.55
# A word that is in the catalogue is less likely to be a slip.
IF_KNOWN = 0.9
SHORTEST_PREFIX = SHORTEST_FRAGMENT = 4
SHORTEST_ALONE = 7
MAX_PREFIXES, MAX_SPLITS, MAX_PARTS, MAX_SYNONYM = 12, 6, 5, 8

FORMAT_WORDS = {
    **dict.fromkeys(["paperback", "softcover", "softback"], "paperback"),
    **dict.fromkeys(["hardback", "hardcover"], "hardback"),
    **dict.fromkeys(["ebook", "epub", "pdf", "kindle"], "ebook"),
}
# What shoppers type beside a name. A book need not have these, but is preferred if it does.
HINTS = {*FORMAT_WORDS} | {
    *("by", "written", "author", "book", "books", "novel", "audiobook", "edition", "e", "copy"),
    *("series", "vol", "volume", "part", "no", "number", "buy", "used", "signed", "illustrated"),
    *("about", "novels", "new", "newest", "latest"),
}
SHORT_FORMS = {"doctor": "dr", "mister": "mr", "saint": "st", "volume": "vol", "versus": "vs"}
SAME_WORDS = SHORT_FORMS | {short: long for long, short in SHORT_FORMS.items()} | {"n": "and"}


class Reading(NamedTuple):
    """The query's words from `start` up to `stop`, read as these. A book needs all of them."""

    start: int
    stop: int
    words: Sequence[str]
    sure: float
    is_prefix: bool = False

    @property
    def terms(self) -> list[str]:
        return [*chain.from_iterable(map(bigrams, self.words))]


def as_typed(index: Index, words: list[str]) -> Iterator[Reading]:
    for at, word in enumerate(words):
        yield Reading(at, at + 1, [word], 1)
        if word in SAME_WORDS:
            yield Reading(at, at + 1, [SAME_WORDS[word]], SAME_NUMBER)
        for stop in range(at + 1, min(at + MAX_SYNONYM, len(words)) + 1):
            if meaning := index.synonyms.get(tuple(words[at:stop])):
                yield Reading(at, stop, meaning, 1)
    for digits, start, stop in numbers_in(words):
        yield Reading(start, stop, [digits], SAME_NUMBER)
        if not digits.isdecimal():  # "The second Dune"
            yield Reading(start, stop, [digits[:-2]], UNFINISHED)
    # "Discworld 1" does not mean the 17th.
    last = words[-1]
    if not (is_unspaced(last) or (last.isdecimal() and len(last) < 3 and len(words) > 1)):
        sure = SLIPPED if words == ["the"] else SAME_NUMBER if is_just_begun(words) else UNFINISHED
        yield Reading(len(words) - 1, len(words), [last], sure, is_prefix=True)


def is_just_begun(words: list[str]) -> bool:
    """After "the", or one or two letters, the best guess is a title that starts that way."""
    return len(words) == 1 and (len(words[0]) <= 2 or words[0] == "the")


def as_meant(
    index: Index, words: list[str], known: Sequence[bool], *, is_typing: bool
) -> Iterator[Reading]:
    """`known` says which words some book has as they were typed."""
    for at, word in enumerate(words):
        for stop in range(at + 2, min(at + 3, len(words)) + 1):
            if _is_term(index, joined := "".join(words[at:stop])):
                yield Reading(at, stop, [joined], RESPACED)
        if word in HINTS:
            continue
        if is_unspaced(word):
            if not known[at]:
                parts = filter(lambda p: all(_is_term(index, w) for w in p), _without_slip(word))
                yield from (Reading(at, at + 1, p, SLIPPED) for p in islice(parts, MAX_SPLITS))
            continue
        for split in islice(_splits(index, word, MAX_PARTS if not known[at] else 2), MAX_SPLITS):
            if len(split) > 1:
                yield Reading(at, at + 1, split, RESPACED)
        if can_slip(word) and word not in MINOR_WORDS and len(word) > 1 + (len(words) == 1):
            slips = max(slips_allowed(word) - known[at], 1)
            for other, sure in index.texts.vocabulary.near(
                word, slips, is_alone=len(words) == 1
            ).items():
                yield Reading(at, at + 1, [other], sure * (IF_KNOWN if known[at] else 1))
        if not known[at]:
            yield from _misplaced_spaces(index, words, at)
    # It may be both unfinished and mistyped. Any few letters are near the start of something.
    says_enough = is_typing or len(words) > 1 or len(words[0]) >= SHORTEST_ALONE
    if says_enough and not (known[-1] or words[-1] in HINTS):
        for start in _near_prefixes(index, words[-1])[:MAX_PREFIXES]:
            sure = (NO_SLIP - 1 / len(start)) * UNFINISHED
            yield Reading(len(words) - 1, len(words), [start], sure, is_prefix=True)


def _is_term(index: Index, word: str) -> bool:
    return all(index.texts.names.position(term) is not None for term in bigrams(word))


def _splits(index: Index, word: str, most: int) -> Iterator[list[str]]:
    """Into terms, the longest first."""
    if _is_term(index, word):
        yield [word]
    if most > 1 and not word.isdecimal():
        cuts = (cut for cut in range(len(word) - 1, 0, -1) if _is_term(index, word[:cut]))
        # Most letters are someone's initial, so any text could be split into them.
        for cut in (cut for cut in cuts if cut > 1 or word[0] in "ai"):
            for rest in _splits(index, word[cut:], most - 1):
                if len(rest[-1]) > 1 or rest[-1].isdecimal():
                    yield [word[:cut], *rest]


def _misplaced_spaces(index: Index, words: list[str], at: int) -> Iterator[Reading]:
    """A letter was typed for a space, or the space came a letter too early or late."""
    word = words[at]
    tried = [
        Reading(at, at + 1, [word[:n], word[n + 1 :]], SLIPPED) for n in range(2, len(word) - 2)
    ]
    for start in range(max(at - 1, 0), min(at + 1, len(words) - 1)):
        both = "".join(words[start : start + 2])
        cuts = len(words[start]) - 1, len(words[start]) + 1
        tried += (Reading(start, start + 2, [both[:n], both[n:]], UNFINISHED) for n in cuts)
    return (each for each in tried if all(_is_term(index, part) for part in each.words))


def _without_slip(run: str) -> Iterator[list[str]]:
    """A run of an unspaced script with two characters swapped, one missing, or one wrong."""
    if len(run) >= SHORTEST_FRAGMENT:
        for cut in range(1, len(run)):
            yield [run[: cut - 1] + run[cut] + run[cut - 1] + run[cut + 1 :]]
        for skipped in (0, 1):
            for cut in range(1 - skipped, len(run)):
                yield [*filter(None, [run[:cut], run[cut + skipped :]])]


def _near_prefixes(index: Index, unfinished: str) -> list[str]:
    """The starts of books' words that are one slip away."""
    if len(unfinished) < SHORTEST_PREFIX or not can_slip(unfinished):
        return []
    starts, names = set(), index.texts.names
    for cut in range(len(unfinished) - 1):
        before, letter, after = unfinished[:cut], unfinished[cut], unfinished[cut + 1 :]
        if not names.has_prefix(before):
            break
        starts |= {before + after, before + after[0] + letter + after[1:]}
        for other in ascii_lowercase:
            starts |= {before + other + after, before + other + letter + after}
    return sorted(filter(names.has_prefix, (s for s in starts if len(s) >= SHORTEST_PREFIX)))
