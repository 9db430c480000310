"""Positions in a chapter, counted in `paragraph_letters`."""

from bisect import bisect_right
from itertools import accumulate


def offset_of(letters: list[str], paragraph: int) -> int:
    return sum(map(len, letters[: paragraph - 1]))


def place_of(letters: list[str], offset: int) -> tuple[int, int]:
    """The paragraph, and the position in it."""
    paragraph = bisect_right(list(accumulate(map(len, letters))), offset) + 1
    return paragraph, offset - offset_of(letters, paragraph)


def nearest(whole: str, words: str, offset: int) -> int | None:
    found = whole.find(words, offset), whole.rfind(words, 0, offset + len(words))
    return min((at for at in found if at >= 0), key=lambda at: abs(at - offset), default=None)
