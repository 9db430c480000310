"""Finds the numbers that are written otherwise than in plain digits."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from text_to_num import alpha2digit

NUMBER = re.compile(r"[0-9]+(?:st|nd|rd|th)?")
UNITS = ["", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"]
# "I" is far more often a word.
ROMAN = {"x" * (number // 10) + UNITS[number % 10]: str(number) for number in range(2, 40)}


class Number(NamedTuple):
    digits: str
    start: int
    stop: int


def numbers_in(words: Sequence[str]) -> Iterator[Number]:
    """From English words ("nineteen eighty four", "fifth"), Roman numerals and leading zeros."""
    start = 0
    for at, word in enumerate([*words, ""]):
        if _in_digits(word) or (word == "and" and at > start and _continues(words, at)):
            continue
        if start < at and (digits := _in_digits(" ".join(words[start:at]))):
            yield Number(digits, start, at)
        start = at + 1
        if word in ROMAN:
            yield Number(ROMAN[word], at, start)
        elif word.startswith("0") and word.isdecimal() and word.lstrip("0"):
            yield Number(word.lstrip("0"), at, start)


def _continues(words: Sequence[str], at: int) -> bool:
    """Whether this "and" is that of "a thousand and one"."""
    return words[at - 1] in ("hundred", "thousand") and any(map(_in_digits, words[at + 1 :][:1]))


@lru_cache(maxsize=4096)
def _in_digits(text: str) -> str:
    if not (text.isascii() and text[:1].isalpha()):
        return ""
    digits = alpha2digit(text, "en", threshold=0).replace(" ", "")  # A year comes as "19 84".
    return digits if NUMBER.fullmatch(digits) else ""
