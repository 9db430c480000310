"""The numbers that books are sorted and filtered by."""

from collections.abc import Collection
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.batches import batched
from shop.catalogue.models import Book, Edition, EditionFormat
from shop.search.postings import Mask, Numbers, array_size, mask_of

# The rows of `Figures.table`. IN_STOCK has a bit for each format.
LISTED, FROM_PRICE, MAIN_PRICE, YEAR, POPULARITY, IN_STOCK = range(6)
PRICE_OF = {format: row for row, format in enumerate(EditionFormat.values, IN_STOCK + 1)}
ROWS = max(PRICE_OF.values()) + 1
MISSING = -(2**20)  # No price or year. A year can be negative, but never this low.


def hundredths(price: Decimal | str | None) -> int:
    return MISSING if price is None else int(Decimal(price) * 100)


@dataclass(frozen=True, eq=False)
class Figures:
    """`table[row, book id]`. An unlisted or deleted book has only zeros."""

    table: Numbers = field(default_factory=lambda: np.zeros((ROWS, array_size(0)), np.int64))

    @property
    def size(self) -> int:
        return int(self.table.shape[1])

    def row(self, which: int) -> Numbers:
        return np.asarray(self.table[which])

    @cached_property
    def listed(self) -> Mask:
        return self.row(LISTED).astype(bool)

    @cached_property
    def fame(self) -> NDArray[np.floating[Any]]:
        """From 0 to 1."""
        readers = np.log1p(self.table[POPULARITY] / 1000)
        # In a shop with few visitors, one view should not make a bestseller.
        return np.asarray(readers / max(readers.max(), np.log1p(20)), np.float32)

    def with_isbn(self, digits: str) -> Mask:
        """The books with an edition whose ISBN starts with these digits. It asks SQL."""
        editions = Edition.objects.filter(isbn__range=(digits, digits.ljust(13, "9")))
        ids = editions.filter(book__lt=self.size).values_list("book", flat=True)
        return mask_of(np.array(ids, np.int64), self.size) & self.listed

    def in_stock(self, format: str) -> Mask:
        return (self.row(IN_STOCK) & 1 << PRICE_OF[format]).astype(bool)

    def updated(self, ids: Collection[int]) -> "Figures":
        size = max(self.size, array_size(max(ids, default=0)))
        table = np.pad(self.table, [(0, 0), (0, size - self.size)])
        columns = "pk", "from_price", "main_price", "year", "popularity", "offers"
        for batch in batched(sorted(ids), 5000):
            table[:, batch] = 0
            rows = Book.objects.listed().filter(pk__in=batch).values_list(*columns)
            for pk, *prices, year, popularity, offers in rows:
                table[:, pk] = (
                    True,
                    *map(hundredths, prices),
                    MISSING if year is None else year,
                    round(popularity * 1000),
                    sum(1 << PRICE_OF[name] for name, offer in offers.items() if offer["in_stock"]),
                    *(hundredths(offers.get(name, {}).get("price")) for name in PRICE_OF),
                )
        return Figures(table)
