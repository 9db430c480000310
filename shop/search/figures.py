"""The numbers that books are sorted and looked up by, as one array each."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from core.batches import batched
from shop.catalogue.models import Book
from shop.search import weights
from shop.search.arrays import Mask, Numbers, room_for
from shop.search.words import words_of

# Stands for a missing price, year or ISBN. Years can be negative, but not so far.
NONE = -(2**20)
LISTED, PRICE, YEAR, POPULARITY, ISBN, OPENING = range(6)
OPENING_BYTES = 7  # Of a title's words, as one number.


@dataclass(frozen=True, eq=False)
class Figures:
    """`table[figure, book id]`. An unlisted or deleted book has only zeros."""

    table: Numbers = field(default_factory=lambda: np.zeros((6, room_for(0)), np.int64))

    @property
    def size(self) -> int:
        return int(self.table.shape[1])

    def of_all(self, which: int) -> Numbers:
        return np.asarray(self.table[which])

    @cached_property
    def listed(self) -> Mask:
        return self.of_all(LISTED).astype(bool)

    @cached_property
    def popularity_bonus(self) -> Numbers:
        readers = np.log1p(self.table[POPULARITY] / 1000)
        # In a shop with few visitors, one view should not make a bestseller.
        bonus = weights.POPULARITY * readers / max(readers.max(), np.log1p(20))
        return np.asarray(np.ceil(bonus), np.int32)

    def with_isbn(self, digits: str) -> Mask:
        """The books whose ISBN starts so."""
        low, high = int(digits.ljust(13, "0")), int(digits.ljust(13, "9"))
        isbns = self.of_all(ISBN)
        return (isbns >= low) & (isbns <= high) & self.listed

    def opening_with(self, letters: str) -> Mask:
        """The books whose title starts so, as far as its first few letters tell."""
        openings = self.of_all(OPENING)
        return (openings >= _opening(letters)) & (openings <= _opening(letters, b"\xff"))

    def rereading(self, ids: Collection[int]) -> "Figures":
        size = max(self.size, room_for(max(ids, default=0)))
        table = np.pad(self.table, [(0, 0), (0, size - self.size)])
        columns = "pk", "price", "year", "popularity", "isbn", "title"
        of_ebook = "ebook_price", "ebook_file", "has_chapters"
        for batch in batched(sorted(ids), 5000):
            table[:, batch] = 0
            rows = Book.objects.listed().filter(pk__in=batch).values_list(*columns, *of_ebook)
            for pk, price, year, popularity, isbn, title, ebook_price, file, has_chapters in rows:
                if price is None and (file or has_chapters):
                    price = ebook_price
                table[:, pk] = (
                    True,
                    NONE if price is None else int(price * 100),
                    NONE if year is None else year,
                    round(popularity * 1000),
                    int(isbn) if isbn.isdecimal() else NONE,
                    _opening(" ".join(words_of(title[:30]))),
                )
        return Figures(table)


def _opening(letters: str, padding: bytes = b" ") -> int:
    return int.from_bytes(letters.encode()[:OPENING_BYTES].ljust(OPENING_BYTES, padding))
