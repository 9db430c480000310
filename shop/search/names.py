"""Lays a book's names out as the 64 bits of one number, with a bit for each word.

The index holds each term's bits in each book. So a few operations on arrays tell which name a
query matches, how much of it, and whether in order.
"""

import re
from collections import defaultdict
from decimal import Decimal
from typing import NamedTuple

from shop.search.words import terms_of


class Slot(NamedTuple):
    start: int
    length: int  # Further words share its last bit.

    @property
    def bits(self) -> int:
        return ((1 << self.length) - 1) << self.start


# A free bit follows each, so that no phrase runs from one name into the next.
TITLE, SUBTITLE, SERIES, NUMBER = Slot(0, 20), Slot(21, 13), Slot(35, 9), Slot(45, 1)
AUTHORS = Slot(47, 5), Slot(53, 4), Slot(58, 5)  # The last is shared by all further authors.
SURNAMES = sum(1 << slot.start + slot.length - 1 for slot in AUTHORS)

# Shoppers leave these out, or mistake one for another.
MINOR_WORDS = {"the", "a", "an", "of", "and", "in", "to", "on", "at", "for", "vol", "volume"}
# Catalogues often put the series in the title: Mort (Discworld, #4).
BRACKETS = re.compile(r"(?<=\S)\s*[(（]([^()（）]*)[)）]")
IN_SERIES = re.compile(r"(?i)([^;]*?),?\s*(?:#|\bbook )([\d.-]+)(?:;(.*))?")


class Layout(NamedTuple):
    places: dict[str, int]  # The bits of each term.
    words: int  # The bits that are in use.
    telling: int  # The same without minor words and initials.


def lay_out(title: str, byline: str, series: str | None, position: Decimal | None) -> Layout:
    main, *others = re.split(r":\s|：", BRACKETS.sub(" ", title), maxsplit=1)
    number = "" if position is None else f"{position.normalize():f}"
    for bracketed in BRACKETS.findall(title):
        if not series and (found := IN_SERIES.fullmatch(bracketed)):
            series, number, bracketed = found[1], number or found[2], found[3] or ""
        others.append(bracketed)
    if not number.isdecimal():  # Neither 1.5 nor 1-3 is the first book.
        others, number = [*others, number], ""
    names = [(main, TITLE), (" ".join(others), SUBTITLE), (series or "", SERIES), (number, NUMBER)]
    names += ((author, AUTHORS[min(n, 2)]) for n, author in enumerate(byline.split(", ")))

    places: dict[str, int] = defaultdict(int)
    used = telling = 0
    for name, slot in names:
        words, terms = terms_of(name)
        is_author = slot in AUTHORS
        # An author's name ends where its slot does, so that the surname's bit is known.
        start = slot.start + (max(slot.length - len(words), 0) if is_author else 0)
        for term, bits in terms.items():
            places[term] |= _within(slot, bits << start)
        every = _within(slot, (2 ** len(words) - 1) << start)
        minor = (w for w in words if w in MINOR_WORDS or (is_author and len(w) == 1 and w <= "z"))
        used |= every
        telling |= every & ~(sum({terms[word] for word in minor}) << start) or every
    return Layout(places, used, telling)


def _within(slot: Slot, bits: int) -> int:
    end = slot.start + slot.length
    return bits & slot.bits | (bits >> end > 0) << end - 1
