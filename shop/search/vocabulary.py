"""Finds the catalogue's words that a typed word may have been meant for."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from threading import local
from typing import Any
from zlib import crc32

import numpy as np
from jellyfish import metaphone
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import OSA
from Stemmer import Stemmer

from shop.search.words import is_unspaced

# For each word: a bit for each letter in it, its first letter, its length, and hashes of its sound
# and its stem.
LETTERS, FIRST, LENGTH, SOUND, STEM = range(5)
MOST_OFFERED = 24
VOWELS = bytes.maketrans(b"EIOU", b"AAAA")  # Metaphone keeps one that begins a word.
# How sure a guess is, where a word as typed has 1.
SAME_STEM, NO_SLIP, BY_SOUND, SOUND_ALONE = 0.85, 0.88, 0.1, 0.45
LEAST_SURE, LEAST_SURE_ALONE = 0.4, 0.5


class _Stemmer(local):  # A stemmer may not be shared by threads.
    def __init__(self) -> None:
        self.english = Stemmer("english", 0)


_stemmer = _Stemmer()


def stems(words: Sequence[str]) -> list[str]:
    found: list[str] = _stemmer.english.stemWords(words)
    return found


def slips_allowed(word: str) -> int:
    """A slip is a letter added, dropped, changed, or swapped with the next."""
    return 1 + (len(word) >= 6) + (len(word) >= 9)


def can_slip(word: str) -> bool:
    return not (word.isdecimal() or is_unspaced(word)) and word.isalnum()


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """It only grows. A word that no book has any more is still offered, and finds nothing."""

    words: list[str] = field(default_factory=list)
    traits: NDArray[Any] = field(default_factory=lambda: _traits([]))

    def extended(self, terms: Sequence[str]) -> "Vocabulary":
        if not (new := list(filter(can_slip, terms))):
            return self
        return Vocabulary(self.words + new, np.hstack([self.traits, _traits(new)]))

    def near(self, word: str, slips: int, *, is_alone: bool) -> dict[str, float]:
        """Other words with its stem or its sound, or within so many slips, each with how sure."""
        own, traits = _traits([word])[:, 0], self.traits
        same_stem = set(self._at(np.flatnonzero(traits[STEM] == own[STEM])))
        same_sound = (
            set(self._at(np.flatnonzero(traits[SOUND] == own[SOUND]))) if own[SOUND] else ()
        )
        # A slip takes away at most one of a word's letters, and brings in at most one. Few people
        # make several and also get the first letter wrong.
        differing = np.bitwise_count(traits[LETTERS] ^ own[LETTERS])
        is_alike = differing <= 2
        if slips > 1:
            is_alike |= (differing <= slips + 1) & (traits[FIRST] == own[FIRST])
        alike = np.flatnonzero(is_alike)
        alike = alike[np.abs(traits[LENGTH, alike].astype(np.int32) - len(word)) <= slips]
        close = process.extract(
            word, self._at(alike), scorer=OSA.distance, score_cutoff=slips, limit=None
        )
        found = {}
        for other in {other for other, *_ in close}.union(same_stem, same_sound) - {word}:
            sure = NO_SLIP - 1.1 * OSA.normalized_distance(word, other)
            if is_alone and other[0] != word[0] and OSA.distance(word, other) > 1:
                sure *= other in same_sound
            if other in same_sound:  # The words around it tell that "air" is "Eyre".
                may_be = not is_alone and len(other) > 2 and abs(len(other) - len(word)) <= 1
                sure = max(sure + BY_SOUND, SOUND_ALONE * may_be)
            found[other] = max(sure, SAME_STEM * (other in same_stem))
        best = sorted(found.items(), key=lambda pair: (-pair[1], pair[0]))[:MOST_OFFERED]
        least = LEAST_SURE_ALONE if is_alone else LEAST_SURE
        return {other: sure for other, sure in best if sure >= least}

    def _at(self, positions: NDArray[Any]) -> list[str]:
        return list(map(self.words.__getitem__, positions.tolist()))


def _traits(words: list[str]) -> NDArray[Any]:
    lengths = np.fromiter(map(len, words), np.int64)
    codes = np.frombuffer("".join(words).encode("utf-32-le"), np.uint32)
    starts = np.cumsum(lengths) - lengths
    letters = np.bitwise_or.reduceat(np.uint32(1) << codes % 32, starts)
    sounds = [
        crc32(metaphone(word).encode().translate(VOWELS)) if word.isascii() else 0 for word in words
    ]
    roots = [crc32(stem.encode()) for stem in stems(words)]
    return np.array([letters, codes[starts], lengths, sounds, roots], np.uint32)
