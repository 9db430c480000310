"""Decides whether two spellings name the same author."""

import re
from functools import lru_cache

from shop.search.words import words_of

HONORIFICS = {"jr", "sr", "ii", "iii", "phd", "md", "sir"}
# "[美]", "(Translator)".
BRACKETS = re.compile(r"[(\[（【][^()\[\]（）【】]*[)\]）】]")

Name = tuple[str, ...]  # Plain words, the surname last.


@lru_cache(maxsize=4096)
def parse_author(written: str) -> Name:
    surname, _comma, given = BRACKETS.sub(" ", written).partition(",")
    return tuple(word for word in words_of(f"{given} {surname}") if word not in HONORIFICS)


def is_same_author(one: Name, other: Name) -> bool:
    if "".join(one) == "".join(other) or sorted(one) == sorted(other):
        return True
    if one[-1] != other[-1] or min(len(one), len(other)) < 2:
        return False
    # A middle name may be left out, and any given name cut to its initial.
    return all(
        first == second or first == second[0] or second == first[0]
        for first, second in zip(one[:-1], other[:-1], strict=False)
    )


def have_same_authors(one: list[Name], other: list[Name]) -> bool:
    """Each list's first author is in the other. A retelling names the original's author second."""
    return bool(one and other) and _is_among(one[0], other) and _is_among(other[0], one)


def _is_among(name: Name, names: list[Name]) -> bool:
    return any(is_same_author(name, other) for other in names)
