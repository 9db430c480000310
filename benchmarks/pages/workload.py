"""The books, who asks for what, and the controller that each shop runs for the benchmark.

Every shop of one size gets the same requests in the same order. The peers' Python imports this
module too, so it may use only the standard library.
"""

import os
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from enum import StrEnum
from itertools import cycle, product
from math import ceil
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple, Protocol

from benchmarks.harness import rows_of, seeded

PIPE = "CONTROLLER_PIPE"
BOOKS_PER_PAGE = 24
VISITORS = 1000  # Guests, and as many members.
CART_LINES = 3
PAGES = 5
WARM_TAGS, WARM_BOOKS = 5, 100  # So either warm case has a hundred addresses.
SORTS = ["popularity", "newest", "price", "-price"]
# Oscar refuses more copies than it has, and a visitor may add a book several times in a turn.
AMPLE_STOCK = 20


class Book(NamedTuple):
    number: int  # Its SKU is this after a "b", and its id in Oscar is this.
    title: str
    year: int
    price: Decimal
    stock: int


class Catalogue:
    def __init__(self, file: Path) -> None:
        self.file = file
        self.books: dict[int, Book] = {}
        self.tagged: dict[str, set[int]] = defaultdict(set)
        for row in rows_of(file):
            number = int(row["sku"].removeprefix("b"))
            self.books[number] = Book(
                number, row["title"], int(row["year"]), Decimal(row["price"]), int(row["stock"])
            )
            for tag in row["tags"].split("; "):
                self.tagged[tag].add(number)
        # The numbers are the ids of Oscar's categories.
        self.tags = {tag: number for number, tag in enumerate(sorted(self.tagged), 1)}


class Page(StrEnum):
    BROWSE = "browse"
    BOOK = "book"
    ADD = "add"
    CART = "cart"


CACHED = Page.BROWSE, Page.BOOK


class Case(NamedTuple):
    page: Page
    is_member: bool
    is_warm: bool = False  # It asks again and again for a few pages. Otherwise caches start empty.

    def __str__(self) -> str:
        state = (", warm" if self.is_warm else ", cold") if self.page in CACHED else ""
        return f"{self.page}, {'member' if self.is_member else 'guest'}{state}"


def cases(pages: Sequence[Page]) -> Iterator[Case]:
    for page, is_member in product(pages, (False, True)):
        yield Case(page, is_member)
        if page in CACHED:
            yield Case(page, is_member, is_warm=True)


class Visitor(NamedTuple):
    number: int
    username: str
    cart: list[int]


class Click(NamedTuple):
    visitor: Visitor
    book: int = 0
    tag: str = ""
    sort: str = ""
    page_number: int = 1


def choose_visitors(catalogue: Catalogue) -> list[Visitor]:
    """Each comes both as a guest and as that member."""
    chance, size = random.Random(seeded(0)), len(catalogue.books)
    stocked = [book.number for book in catalogue.books.values() if book.stock >= AMPLE_STOCK]
    return [
        Visitor(number, f"m{member}", chance.sample(stocked, CART_LINES))
        for number, member in enumerate(chance.sample(range(size), min(size, VISITORS)))
    ]


def clicks(case: Case, catalogue: Catalogue, visitors: list[Visitor]) -> Iterator[Click]:
    chance, tags = random.Random(f"{case}{seeded(0) or ''}"), list(catalogue.tags)
    every = range(1, len(catalogue.books) + 1)
    warm = every[len(every) // WARM_BOOKS - 1 :: len(every) // WARM_BOOKS]
    books = [number for number in every if (number in warm) == case.is_warm]
    tags = tags[:WARM_TAGS] if case.is_warm else tags
    viewed: set[tuple[int, int]] = set()
    for visitor in cycle(visitors):
        if case.page == Page.BROWSE:
            tag = chance.choice(tags)
            pages = min(PAGES, ceil(len(catalogue.tagged[tag]) / BOOKS_PER_PAGE))
            yield Click(visitor, 0, tag, chance.choice(SORTS), chance.randint(1, pages))
        elif case.page == Page.BOOK:
            # Bookhall counts one view of a book by a visitor in a day, and each must be counted.
            view = (visitor.number, chance.choice(books))
            if len(viewed) == len(visitors) * len(books):
                return
            if view not in viewed:
                viewed.add(view)
                yield Click(visitor, view[1])
        else:
            yield Click(visitor, visitor.cart[-1])


class Controller(Protocol):
    """Runs inside a shop's own Django. It fills the shop, and looks into it between turns."""

    def fill(self, catalogue: Path) -> None:
        """With these books, and as many members."""

    def create_sessions(self, visitors: list[Visitor]) -> dict[bool, list[str]]:
        """Their cookies, by whether they come as members."""

    def set_carts(self, is_member: bool, lines: int) -> None:
        """To one copy each of the visitor's first so many books."""

    def empty_caches(self) -> None: ...

    def copies_in_carts(self, is_member: bool) -> int: ...

    def views(self) -> int:
        """Of books' pages, so far."""


def serve(controller: Controller) -> None:
    """Answers `shops.Remote` until the benchmark closes the pipe."""
    with Connection(int(os.environ.pop(PIPE))) as pipe, suppress(EOFError, KeyboardInterrupt):
        while True:
            method, arguments = pipe.recv()
            pipe.send(getattr(controller, method)(*arguments))
