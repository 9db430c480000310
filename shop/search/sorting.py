"""The orders that results come in."""

import numpy as np
from django.db.models import TextChoices
from django.utils.translation import gettext_lazy as _

from shop.search.arrays import Numbers
from shop.search.figures import NONE, POPULARITY, PRICE, YEAR, Figures


class Sort(TextChoices):
    RELEVANCE = "relevance", _("Best match")
    POPULARITY = "popularity", _("Most popular")
    NEWEST = "newest", _("Newest")
    ADDED = "added", _("Recently added")
    PRICE = "price", _("Price, low to high")
    PRICE_DOWN = "-price", _("Price, high to low")


def in_order(
    ids: Numbers, sort: Sort, rows: slice, figures: Figures, scores: Numbers | None
) -> list[int]:
    """These rows of the sorted ids. Only they are sorted, so the last page costs as the first."""
    start, stop, _step = rows.indices(len(ids))
    if start >= stop:
        return []
    # One number holds a book's rank and then its id, which settles ties.
    id_bits = figures.size.bit_length()
    last = 2 ** (62 - id_bits)
    latest_first = sort in (Sort.NEWEST, Sort.ADDED)
    ranks = np.minimum(_ranks(ids, sort, figures, scores, last), last, dtype=np.int64)
    keys = (ranks << id_bits) + (figures.size - ids if latest_first else ids)
    keys.partition(stop - 1)
    if start:
        keys[:stop].partition(start)
    found = np.sort(keys[start:stop]) & (2**id_bits - 1)
    ordered: list[int] = (figures.size - found if latest_first else found).tolist()
    return ordered


def _ranks(
    ids: Numbers, sort: Sort, figures: Figures, scores: Numbers | None, last: int
) -> Numbers:
    """Lowest first."""
    match sort:
        case Sort.RELEVANCE if scores is not None:
            return -(scores + figures.popularity_bonus)[ids]
        case Sort.POPULARITY:
            return -figures.of_all(POPULARITY)[ids]
        case Sort.NEWEST:
            return -figures.of_all(YEAR)[ids]
        case Sort.PRICE:
            prices = figures.of_all(PRICE)[ids]
            return np.where(prices == NONE, last, prices)
        case Sort.PRICE_DOWN:
            return -figures.of_all(PRICE)[ids]
        case _:
            return np.zeros_like(ids)
