"""The inverted index, and sets of books as arrays in which item or bit N stands for book N."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import OSA

Mask = NDArray[np.bool_]
Numbers = NDArray[np.integer[Any]]
Bits = NDArray[np.uint64]

LAST_LETTER = "\U0010ffff"


def array_size(highest_id: int) -> int:
    """An array length that packs into whole 64-bit words."""
    return (highest_id // 64 + 1) * 64


def mask_of(ids: Numbers, size: int) -> Mask:
    mask = np.zeros(size, dtype=bool)
    mask[ids] = True
    return mask


def packed(mask: Mask) -> Bits:
    return np.packbits(mask).view(np.uint64)


def unpacked(bits: Bits | bytes, size: int) -> Mask:
    """The bits as a mask, cut or padded with False to `size`."""
    return np.unpackbits(np.frombuffer(bits, dtype=np.uint8), count=size).view(bool)


class Entries(NamedTuple):
    """Unsorted postings. Each has a position in `terms`, a row and a weight."""

    terms: list[str]
    positions: Numbers
    rows: Numbers
    weights: Numbers

    @classmethod
    def of(cls, weighed_rows: Iterable[tuple[int, Mapping[str, int]]]) -> Self:
        terms: list[str] = []
        rows: list[int] = []
        weights: list[int] = []
        for row, weighed in weighed_rows:
            terms += weighed
            rows += [row] * len(weighed)
            weights += weighed.values()
        position = {term: position for position, term in enumerate(dict.fromkeys(terms))}
        positions = np.fromiter(map(position.__getitem__, terms), np.int32)
        return cls(list(position), positions, np.array(rows, np.int32), np.array(weights, np.uint8))


@dataclass(frozen=True, eq=False)
class Postings:
    """For each term, the rows that hold it and its weight in each, in flat arrays.

    Terms are sorted, so the postings of all terms with one prefix are a single slice.
    """

    terms: list[str] = field(default_factory=list)
    starts: Numbers = field(default_factory=lambda: np.zeros(1, np.int64))
    rows: Numbers = field(default_factory=lambda: np.zeros(0, np.int32))
    weights: Numbers = field(default_factory=lambda: np.zeros(0, np.uint8))

    def position(self, term: str) -> int | None:
        position = bisect_left(self.terms, term)
        return position if self.terms[position : position + 1] == [term] else None

    def has_prefix(self, prefix: str) -> bool:
        position = bisect_left(self.terms, prefix)
        return position < len(self.terms) and self.terms[position].startswith(prefix)

    def span(self, term: str, *, as_prefix: bool = False) -> slice:
        """Where this term's postings lie in `rows` and `weights`."""
        first = bisect_left(self.terms, term)
        last = bisect_left(self.terms, term + (LAST_LETTER if as_prefix else "\0"), first)
        return slice(int(self.starts[first]), int(self.starts[last]))

    def near(self, word: str) -> list[str]:
        """The terms that differ by one letter added, dropped, changed or swapped with the next."""
        # One typo takes away at most one of a word's letters and brings in at most one.
        letters, lengths = self._signatures
        alike = np.bitwise_count(letters ^ _signatures_of([word])[0]) <= 2
        positions = np.flatnonzero(alike & (np.abs(lengths - len(word)) <= 1))
        terms = [self.terms[position] for position in positions.tolist()]
        found = process.extract(word, terms, scorer=OSA.distance, score_cutoff=1, limit=None)
        return [term for term, distance, _ in found if distance]

    @cached_property
    def _signatures(self) -> tuple[Bits, Numbers]:
        return _signatures_of(self.terms)

    def replacing(self, stale: Mask, new: Entries) -> "Postings":
        """A copy without the stale rows' postings and with the new, made in a few array passes."""
        gone = np.flatnonzero(stale[self.rows])
        owners = np.searchsorted(self.starts, gone, side="right") - 1
        sizes = np.diff(self.starts) - np.bincount(owners, minlength=len(self.terms))

        terms = self.terms
        if unknown := sorted(term for term in new.terms if self.position(term) is None):
            sizes = np.insert(sizes, [bisect_left(terms, term) for term in unknown], 0)
            terms = sorted(terms + unknown)
        positions = np.array([bisect_left(terms, term) for term in new.terms], np.int32)[
            new.positions
        ]
        order = np.argsort(positions)
        before = np.cumsum(sizes)[positions[order]]
        rows = np.insert(np.delete(self.rows, gone), before, new.rows[order])
        weights = np.insert(np.delete(self.weights, gone), before, new.weights[order])

        sizes = sizes + np.bincount(positions, minlength=len(terms))
        if not sizes.all():
            terms, sizes = list(compress(terms, sizes.tolist())), sizes[sizes > 0]
        return Postings(terms, np.concatenate([[0], np.cumsum(sizes)]), rows, weights)


def _signatures_of(terms: list[str]) -> tuple[Bits, Numbers]:
    """For each term, a bit for each letter in it, and its length."""
    lengths = np.fromiter(map(len, terms), np.int16)
    codes = np.frombuffer("".join(terms).encode("utf-32-le"), np.uint32)
    bits = np.uint64(1) << (codes % 64).astype(np.uint8)
    return np.bitwise_or.reduceat(bits, np.cumsum(lengths) - lengths), lengths
