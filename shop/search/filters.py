"""Narrows a search by format, price and stock. One edition must meet them all."""

from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from shop.catalogue.models import EditionFormat
from shop.search.figures import PRICE_OF, Figures, hundredths
from shop.search.postings import Mask

PRINTED = [EditionFormat.PRINT, EditionFormat.HARDBACK, EditionFormat.PAPERBACK]
HIGHEST_PRICE = 10**10


@dataclass(frozen=True)
class Filters:
    format: str | None = None  # `print` includes every binding.
    min_price: Decimal | None = None
    max_price: Decimal | None = None
    in_stock: bool = False

    def __bool__(self) -> bool:
        return bool(self.format or self.in_stock) or {self.min_price, self.max_price} != {None}

    def books(self, figures: Figures) -> Mask:
        least = hundredths(self.min_price or Decimal(0))
        most = hundredths(Decimal(HIGHEST_PRICE) if self.max_price is None else self.max_price)
        chosen = PRINTED if self.format == EditionFormat.PRINT else [self.format]
        books = np.zeros(figures.size, bool)
        for format, row in PRICE_OF.items():
            if not self.format or format in chosen:
                fits = (figures.row(row) >= least) & (figures.row(row) <= most)
                books |= fits & figures.in_stock(format) if self.in_stock else fits
        return books
