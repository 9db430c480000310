"""Simulated visits to the demo shop, with a few habits planted for the reports to find."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import accumulate
from random import Random
from typing import NamedTuple

from analytics.logs import files

# Nearly everyone who opens this page goes straight back.
BACK_OUT_PAGE = "/books/demo-war-and-peace/"
# Readers of the first look for the second, to which it has no link.
DETOUR = ("/books/demo-frankenstein/", "/books/demo-metamorphoses/")
# Of those who open a serial's first, second and third chapter, the share who read on.
READ_ON = (0.8, 0.35, 0.0)

HOME, BROWSE, RANKING, ORDERS = "/", "/books/", "/ranking/", "/orders/"
SOURCES = {"": 45, "search.example": 30, "newsletter.example": 15, "reviews.example": 10}
NOT_STOCKED = {"gift card": 9, "ulysses": 6, "audiobook": 4, "manga": 2, "calendar": 1}


class Request(NamedTuple):
    time: datetime
    method: str
    target: str
    referrer: str  # A path on this site, another site's host, or "".


class Shop:
    def __init__(self, books: Sequence[str], chapters: Mapping[str, Sequence[str]]) -> None:
        """`books` are their pages, the most wanted first; `chapters` are the free ones of each."""
        self.books, self.chapters = books, chapters
        self._demand = list(accumulate((3 + place) ** -0.9 for place in range(len(books))))

    def any_book(self, chance: Random) -> str:
        return chance.choices(self.books, cum_weights=self._demand)[0]


@dataclass
class Visit:
    shop: Shop
    chance: Random
    now: datetime
    requests: list[Request] = field(default_factory=list)
    missed_searches: list[str] = field(default_factory=list)
    _history: list[str] = field(default_factory=list)

    def make(self) -> None:
        self._history.append(self._pick(SOURCES))
        if self._happens(0.3):
            self._open(self.shop.any_book(self.chance))
            if self._happens(0.5) or self._consider_book():
                return
        self._open(HOME)
        if self._happens(0.15):
            return
        if self._happens(0.12):
            self._search_without_result()
            return
        self._open(RANKING if self._happens(0.25) else BROWSE)
        self._look_through_list()

    def _look_through_list(self) -> None:
        while True:
            self._open(book := self.shop.any_book(self.chance))
            if not self._happens(0.9 if book == BACK_OUT_PAGE else 0.25):
                self._consider_book()
                return
            self._history.pop()  # Back, which leaves no line.

    def _consider_book(self) -> bool:
        """Whether the visitor found something to do."""
        if self._history[-1] == DETOUR[0] and self._happens(0.6):
            self._open(HOME)
            self._open(BROWSE)
            self._open(DETOUR[1])
        book = self._history[-1]
        if book in self.shop.chapters:
            self._read(self.shop.chapters[book])
        elif self._happens(0.22):
            self._buy(book)
        else:
            return False
        return True

    def _read(self, chapters: Sequence[str]) -> None:
        for chapter, read_on in zip(chapters, READ_ON, strict=False):
            self._open(chapter, stay=180)
            if not self._happens(read_on):
                return

    def _buy(self, book: str) -> None:
        self._achieve(book.replace(BROWSE, "/cart/add/"), files.ADDED)
        for page, share in (("/cart/", 0.8), ("/checkout/", 0.7), ("/checkout/review/", 0.75)):
            if not self._happens(share):
                return
            self._open(page)
        if self._happens(0.85):
            self._achieve("/checkout/review/", files.ORDERED)
            receipt = f"{ORDERS}{self.now:%m%d%H%M}/"
            self.requests.append(Request(self.now, "GET", receipt, self._history[-1]))

    def _search_without_result(self) -> None:
        self.missed_searches.append(self._pick(NOT_STOCKED))
        self._open(BROWSE)

    def _open(self, page: str, stay: int = 25) -> None:
        self.requests.append(Request(self.now, "GET", page, self._history[-1]))
        self._history.append(page)
        self.now += timedelta(seconds=3 + int(stay * self.chance.lognormvariate(0, 0.5)))

    def _achieve(self, path: str, outcome: str) -> None:
        target = f"{path}?{files.OUTCOME_PARAMETER}={outcome}"
        self.requests.append(Request(self.now, "POST", target, self._history[-1]))
        self.now += timedelta(seconds=4)

    def _happens(self, share: float) -> bool:
        return self.chance.random() < share

    def _pick(self, weights: Mapping[str, int]) -> str:
        return self.chance.choices(list(weights), list(weights.values()))[0]
