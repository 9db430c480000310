"""The inverted index, and sets of books as arrays in which item or bit N stands for book N."""

from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import compress, count, repeat
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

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
    """Unsorted postings. Each has a position in `terms`, a row and, in some indexes, places."""

    terms: list[str]
    positions: Numbers
    rows: Numbers
    places: Bits | None = None

    @classmethod
    def of(cls, terms_by_row: Iterable[tuple[int, Collection[str]]]) -> Self:
        position: dict[str, int] = defaultdict(count().__next__)
        positions, rows = array("i"), array("i")
        for row, terms in terms_by_row:
            positions.extend(map(position.__getitem__, terms))
            rows.extend(repeat(row, len(terms)))
        return cls(list(position), np.array(positions, np.int32), np.array(rows, np.int32))


@dataclass(frozen=True, eq=False)
class Postings:
    """For each term, the rows that hold it, in flat arrays.

    Terms are sorted, so the postings of all terms with one prefix are a single slice.
    """

    terms: list[str] = field(default_factory=list)
    starts: Numbers = field(default_factory=lambda: np.zeros(1, np.int64))
    rows: Numbers = field(default_factory=lambda: np.zeros(0, np.int32))
    places: Bits = field(default_factory=lambda: np.zeros(0, np.uint64))  # See `names`.

    def position(self, term: str) -> int | None:
        position = bisect_left(self.terms, term)
        return position if self.terms[position : position + 1] == [term] else None

    def starting(self, prefix: str, row: int) -> list[str]:
        """The terms of this row that begin so."""
        span = self.span(prefix, as_prefix=True)
        at = span.start + np.flatnonzero(self.rows[span] == row)
        return [self.terms[n - 1] for n in np.searchsorted(self.starts, at, "right").tolist()]

    def unknown(self, terms: Iterable[str]) -> list[str]:
        return [term for term in terms if self.position(term) is None]

    def has_prefix(self, prefix: str) -> bool:
        position = bisect_left(self.terms, prefix)
        return position < len(self.terms) and self.terms[position].startswith(prefix)

    def span(self, term: str, *, as_prefix: bool = False) -> slice:
        """Where this term's postings lie in `rows` and `places`."""
        first = bisect_left(self.terms, term)
        last = bisect_left(self.terms, term + (LAST_LETTER if as_prefix else "\0"), first)
        return slice(int(self.starts[first]), int(self.starts[last]))

    def replacing(self, stale: Mask, new: Entries) -> "Postings":
        """A copy without the stale rows' postings and with the new, made in a few array passes."""
        gone = np.flatnonzero(stale[self.rows])
        owners = np.searchsorted(self.starts, gone, side="right") - 1
        sizes = np.diff(self.starts) - np.bincount(owners, minlength=len(self.terms))

        terms = self.terms
        if unknown := sorted(self.unknown(new.terms)):
            sizes = np.insert(sizes, [bisect_left(terms, term) for term in unknown], 0)
            terms = sorted(terms + unknown)
        positions = np.array([bisect_left(terms, term) for term in new.terms], np.int32)[
            new.positions
        ]
        order = np.argsort(positions)
        before = np.cumsum(sizes)[positions[order]]
        rows = np.insert(np.delete(self.rows, gone), before, new.rows[order])
        places = self.places
        if new.places is not None:
            places = np.insert(np.delete(places, gone), before, new.places[order])

        sizes = sizes + np.bincount(positions, minlength=len(terms))
        if not sizes.all():
            terms, sizes = list(compress(terms, sizes.tolist())), sizes[sizes > 0]
        return Postings(terms, np.concatenate([[0], np.cumsum(sizes)]), rows, places)
